// Command terraform-provider-ekssg is the Terraform provider for the security groups of EKS clusters.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/ekssg/terraform-provider-ekssg/internal/provider"
)

// version is set by the release build.
var version = "dev"

func main() {
	debug := flag.Bool("debug", false, "run under a debugger such as delve")
	flag.Parse()
	if err := quietFramework(); err != nil {
		log.Fatal(err)
	}
	err := providerserver.Serve(context.Background(), provider.New(version), providerserver.ServeOpts{
		Address: "registry.terraform.io/ekssg/ekssg",
		Debug:   *debug,
	})
	if err != nil {
		log.Fatal(err)
	}
}

// quietFramework turns off the framework's trace log unless the user asked for any log. Left on, it writes a line
// for each value in a plan, which Terraform parses and throws away.
func quietFramework() error {
	if slices.ContainsFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TF_LOG") }) {
		return nil
	}
	return os.Setenv("TF_LOG_SDK", "error")
}
