package sandbox_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
)

func tagging(id string) *ec2.CreateTagsInput {
	return &ec2.CreateTagsInput{Resources: []string{id}, Tags: []types.Tag{{Key: new("k"), Value: new("v")}}}
}

func TestFaultsStrikeTheChosenCall(t *testing.T) {
	s, c, client := start(t)
	ctx := t.Context()
	denial := s.Deny("ec2:Create*")
	equal(t, code(client.CreateTags(ctx, tagging(c.Primary))), "UnauthorizedOperation")
	denial.Remove()

	fault := s.Inject(sandbox.Fault{Nth: 2, Kind: sandbox.ServerError, Repeat: sandbox.WithRetries})
	for _, want := range []string{"", "InternalError", ""} {
		equal(t, code(client.DescribeSubnets(ctx, nil)), want)
	}
	equal(t, fault.Hits(), 3)

	s.Inject(sandbox.Fault{Kind: sandbox.ReplyLost, Repeat: sandbox.WithRetries})
	equal(t, code(client.CreateTags(ctx, tagging(c.Primary))) == "", false)
	equal(t, s.Tags(c.Primary)["k"], "v")

	s.Inject(sandbox.Fault{Kind: sandbox.Hang})
	brief, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	_, err := client.DescribeSubnets(brief, nil)
	equal(t, errors.Is(err, context.DeadlineExceeded), true)
}

func TestHooksMayChangeTheCloud(t *testing.T) {
	s, c, client := start(t)
	s.Before("ec2:CreateTags", func(call sandbox.Call) { s.DeleteGroup(call.List("ResourceId")[0]) })
	equal(t, code(client.CreateTags(t.Context(), tagging(c.Primary))), "InvalidGroup.NotFound")
}

func TestStaleReadsMissAWrite(t *testing.T) {
	for staleness, want := range map[sandbox.Staleness][]int{
		{Reads: 2}:             {0, 0, 1, 1, 1, 1},
		{Reads: 2, Flap: true}: {1, 0, 1, 0, 1, 1},
		{For: time.Hour}:       {0, 0, 0, 0, 0, 0},
	} {
		s, c, client := start(t)
		s.SetStaleness(staleness)
		must(client.CreateTags(t.Context(), tagging(c.Primary)))
		var got []int
		for range want {
			got = append(got, len(must(client.DescribeTags(t.Context(), &ec2.DescribeTagsInput{Filters: filter("key", "k")})).Tags))
		}
		equal(t, got, want)
	}
}

func TestThrottlingBeginsAfterTheBurst(t *testing.T) {
	s, _, client := start(t)
	s.SetThrottling(true)
	passed := 0
	for ; passed < 2000 && code(client.DescribeSecurityGroups(t.Context(), nil)) == ""; passed++ {
	}
	equal(t, passed >= 50, true)
	equal(t, code(client.DescribeSubnets(t.Context(), nil)), "")
	equal(t, strings.Contains(s.Calls().String(), "RequestLimitExceeded"), true)
}

// BenchmarkListingFiftyThousandNodes reads without the SDK, whose parsing would hide the sandbox's own cost.
func BenchmarkListingFiftyThousandNodes(b *testing.B) {
	s := sandbox.New(b)
	s.VPC(sandbox.VPCSpec{}).Cluster("big", sandbox.ClusterSpec{}).Managed("all", sandbox.PoolSpec{Nodes: 50_000, Secondary: 2})
	nextToken := regexp.MustCompile(`<nextToken>(.*)</nextToken>`)
	for b.Loop() {
		for _, action := range []string{"DescribeInstances", "DescribeNetworkInterfaces"} {
			for form := (url.Values{"Action": {action}, "MaxResults": {"1000"}}); ; {
				request := must(http.NewRequestWithContext(b.Context(), http.MethodGet, s.URL+"?"+form.Encode(), http.NoBody))
				request.Header.Set("Authorization", "Credential="+s.AccessKey+"/date/"+s.Region+"/ec2/aws4_request")
				reply, err := http.DefaultClient.Do(request)
				if err != nil {
					b.Fatal(err)
				}
				const tail = 100
				must(io.CopyN(io.Discard, reply.Body, reply.ContentLength-tail))
				token := nextToken.FindSubmatch(must(io.ReadAll(reply.Body)))
				if err := reply.Body.Close(); err != nil {
					b.Fatal(err)
				}
				if token == nil {
					break
				}
				form.Set("NextToken", string(token[1]))
			}
		}
	}
	if calls := len(s.Calls()); calls != 201*b.N {
		b.Fatalf("%d calls, want 50 pages of instances and 151 of interfaces", calls)
	}
}
