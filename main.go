// Command terraform-provider-ekssg is the Terraform provider for the security groups of EKS clusters.
package main

import (
	"context"
	"flag"
	"log"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/ekssg/terraform-provider-ekssg/internal/provider"
)

// version is set by the release build.
var version = "dev"

func main() {
	debug := flag.Bool("debug", false, "run under a debugger such as delve")
	flag.Parse()
	err := providerserver.Serve(context.Background(), provider.New(version), providerserver.ServeOpts{
		Address: "registry.terraform.io/ekssg/ekssg",
		Debug:   *debug,
	})
	if err != nil {
		log.Fatal(err)
	}
}
