package paths

import (
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestCommandsForAnACLThatCutsThePoolsApartMendThePodsTrafficToo(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		w.Network.ACL(w.Network.Subnets[:1],
			sandbox.ACLEntry{Number: 100, Egress: true, Protocol: "tcp", From: 443, To: 443},
			sandbox.ACLEntry{Number: 100, Protocol: "tcp", From: 32768, To: 65535})
		w.want(1, "why shop pools pools 8080")
		w.perform(w.errorCommands("{}").Remedy)
		w.want(0, "audit shop")
		w.want(0, "why shop pools pools 8080")
		w.want(1, "why shop pools pools 22", "Network ACLs: blocked")
	})
}
