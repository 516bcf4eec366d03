// Command terraform-provider-ekssg is the Terraform provider for the security groups of EKS clusters.
package main

import (
	"errors"
	"flag"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/ekssg/terraform-provider-ekssg/internal/provider"
)

// version is set by the release build.
var version = "dev"

// heapFloor puts the first collection off until a small plan is over. Terraform starts the provider several times for each
// command, and from Go's own floor of 4 MB each start would collect a few times.
const heapFloor = 8 << 20

func main() {
	// The pages are never touched, so they take no memory.
	defer runtime.KeepAlive(make([]byte, heapFloor))
	debug := flag.Bool("debug", false, "run under a debugger such as delve")
	flag.Parse()
	if err := quietFramework(); err != nil {
		log.Fatal(err)
	}
	var options []tf6server.ServeOpt
	if *debug {
		options = append(options, tf6server.WithManagedDebug())
	}
	server := func() tfprotov6.ProviderServer { return provider.NewServer(version) }
	if err := tf6server.Serve("registry.terraform.io/ekssg/ekssg", server, options...); err != nil {
		log.Fatal(err)
	}
}

// quietFramework turns off the framework's trace log unless the user asked for any log. Left on, it writes a line
// for each value in a plan, which Terraform parses and throws away.
func quietFramework() error {
	if slices.ContainsFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TF_LOG") }) {
		return nil
	}
	// Without a level of its own, the framework searches a context for each line before it drops the line. That context
	// grows with each value, so a plan would take time that grows with the square of a resource's values.
	return errors.Join(os.Setenv("TF_LOG_SDK", "error"), os.Setenv("TF_LOG_SDK_FRAMEWORK", "error"))
}
