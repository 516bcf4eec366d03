package paths

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestCommandsMendGeneratedACLsAndLeaveTheDenyOfSSH(t *testing.T) {
	t.Parallel()
	denied := [][2]int{{443, 443}, {10250, 10250}, {1024, 65535}, {53, 53}, {32768, 61000}, {1, 65535}}
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			run(t, kit.Spec{}, func(w world) {
				random := rand.New(rand.NewPCG(seed, 1))
				for _, subnet := range []string{w.Network.PublicSubnet, w.Network.Subnets[0]} {
					entries := []sandbox.ACLEntry{{Number: 100}, {Number: 100, Egress: true}}[:random.IntN(3)]
					for _, number := range []int{30, 60} {
						ports := denied[random.IntN(len(denied))]
						entries = append(entries, sandbox.ACLEntry{Number: number, Deny: true, Egress: random.IntN(2) == 0, Protocol: "tcp", From: ports[0], To: ports[1]})
					}
					w.Network.ACL([]string{subnet}, append(entries, sandbox.ACLEntry{Number: 90, Deny: true, Protocol: "tcp", From: 22, To: 22})...)
				}
				w.RemoveRoute(w.Network.MainRouteTable, sandbox.AnyIPv4)
				broken, found := w.Snapshot(), w.errorCommands("{}")
				w.perform(found.Remedy)
				w.want(0, "audit shop")
				w.want(1, "why shop "+w.Network.Subnets[1]+" "+w.Network.Subnets[0]+" 22", "Network ACLs: blocked")
				if w.perform(found.Undo); broken.Diff(w.Snapshot()) != "" {
					w.T.Errorf("undo leaves %s", broken.Diff(w.Snapshot()))
				}
			})
		})
	}
}
