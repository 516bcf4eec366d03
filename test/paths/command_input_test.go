package paths

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

func TestAnInputThatNeverEndsYieldsToAnInterruptAndToTheTimeout(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		for line, noun := range map[string]string{
			"audit --from -": "snapshot", "who --from - pools": "snapshot", "audit shop --flows -": "flows", "plan -": "plan",
			"audit shop --kubernetes-from -": "Kubernetes dump",
		} {
			for title, interruptAfter := range map[string]time.Duration{"Interrupted": time.Second, "Timed out": time.Hour} {
				ctx, cancel := context.WithCancel(w.T.Context())
				interrupt := time.AfterFunc(interruptAfter, cancel)
				silent, writer := io.Pipe()
				var out strings.Builder
				exit := command.Run(ctx, strings.Fields(line+" --timeout 1m"), command.Console{In: silent, Out: &out, Err: &out}, w.Settings())
				if kit.WantPhrases(w.T, out.String(), title, "reading the "+noun); exit != command.CouldNotRun {
					w.T.Errorf("%s exits with %d", line, exit)
				}
				interrupt.Stop()
				cancel()
				w.Must(writer.Close())
			}
		}
	})
}

func TestASnapshotDoesNotAnswerForAnotherRegion(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		saved := w.want(0, "snapshot shop").out
		for region, exit := range map[string]int{w.Region: 0, "ap-south-1": 2} {
			r := w.ekssgOn(command.Console{In: strings.NewReader(saved)}, "audit", "--from", "-", "--region", region)
			if r.exit != exit || strings.Contains(r.err, "of another cluster") != (exit == 2) {
				w.T.Errorf("in %s: %+v", region, r)
			}
		}
	})
}

func TestWhySaysHowToAskASnapshotAboutADatabaseThatItLacks(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		host := w.Network.Database("orders", sandbox.DatabaseSpec{}).Host
		r := w.ekssgOn(command.Console{In: strings.NewReader(w.want(0, "snapshot shop").out)}, "why", "--from", "-", "pools", host, "5432")
		kit.WantPhrases(w.T, r.out+r.err, "UNKNOWN", "name the database's group")
	})
}

func TestWhyFollowsTheHostNameOfAServiceToWhereItResolves(t *testing.T) {
	run(t, kit.Spec{}, func(w world) {
		shut := []string{w.Group("endpoints")}
		w.Network.Endpoint("sts", sandbox.EndpointSpec{Groups: shut})
		w.Network.Endpoint("ecr.dkr", sandbox.EndpointSpec{Groups: shut})
		w.Network.Endpoint("ecr.api", sandbox.EndpointSpec{Groups: shut, NoPrivateDNS: true})
		why := func(exit int, host string, phrases ...string) {
			w.want(exit, "why shop pools "+strings.Replace(host, "REGION", w.Region, 1)+" 443", phrases...)
		}
		why(1, "sts.REGION.amazonaws.com", "BLOCKED", shut[0], "judged as endpoint/sts")
		why(1, "https://602401143452.dkr.ecr.REGION.amazonaws.com/v2/eks/pause", "judged as endpoint/ecr.dkr")
		why(0, "api.ecr.REGION.amazonaws.com:443", "judged as internet", "no endpoint for ecr.api with private DNS")
		why(0, "sts.amazonaws.com", "judged as internet", "global name")
		why(0, "sts.ap-south-1.amazonaws.com", "judged as internet", "another region")
		why(0, "eks-auth.REGION.api.aws", "judged as internet")
		why(0, "layers.s3.REGION.amazonaws.com", "judged as s3")
		why(2, "firehose.REGION.amazonaws.com", "is not a place")
		w.Deny("ec2:DescribeVpcEndpoints")
		why(2, "sts.REGION.amazonaws.com", "ec2:DescribeVpcEndpoints")
	})
}
