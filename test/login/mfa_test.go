package login

import (
	"io"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/command"
	"github.com/ekssg/terraform-provider-ekssg/internal/sandbox"
	"github.com/ekssg/terraform-provider-ekssg/test/kit"
)

const (
	device = "arn:aws:iam::111111111111:mfa/jane"
	prompt = "Enter MFA code for " + device
)

// typing is the console of a person who types the text or, without any, of nobody.
func typing(text string) (console command.Console) {
	if text != "" {
		console.Terminal = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
	}
	return console
}

func worldWithMFA(t *testing.T) *world {
	w := newWorld(t)
	w.configure("endpoint_url = "+w.URL, "mfa_serial = "+device, role(deployRole, "keys"))
	return w
}

func (w *world) auditWithMFA(typed string) (int, string) {
	return w.run(typing(typed), "audit", "--all", "--region", w.Region, "--region", "eu-west-1")
}

func TestAnMFACodeIsAskedForOnce(t *testing.T) {
	w := worldWithMFA(t)
	exit, printed := w.auditWithMFA(" 123 456\r\n")
	if exit != command.Fine || strings.Count(printed, prompt) != 1 {
		t.Errorf("exit %d, with:\n%s", exit, printed)
	}
	calls := w.Calls().Of("sts:AssumeRole")
	if len(calls) != 1 || calls[0].Params.Get("TokenCode") != "123456" || calls[0].Params.Get("SerialNumber") != device || calls[0].Params.Get("DurationSeconds") != "3600" {
		t.Errorf("want one role assumed for an hour with the code:\n%s", calls)
	}
}

func TestAWrongMFACodeIsNotAskedForAgain(t *testing.T) {
	w := worldWithMFA(t)
	w.Inject(sandbox.Fault{Action: "sts:AssumeRole", Repeat: sandbox.Always})
	if exit, printed := w.auditWithMFA("000000\n"); exit != command.CouldNotRun || strings.Count(printed, prompt) != 1 {
		t.Errorf("exit %d, with:\n%s", exit, printed)
	}
}

func TestWithoutAnMFACodeNoCallIsMade(t *testing.T) {
	for typed, cure := range map[string]string{"": "aws configure export-credentials", "12345\n": "six digits"} {
		w := worldWithMFA(t)
		exit, printed := w.run(typing(typed), "audit", "shop")
		if kit.WantPhrases(t, printed, device, cure); exit != command.CouldNotRun {
			t.Errorf("exit %d", exit)
		}
		w.WantCalls("*", 0)
	}
}
