package awscli

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ekssg/terraform-provider-ekssg/internal/page"
	"github.com/ekssg/terraform-provider-ekssg/internal/tagging"
)

func TestHostileNamesStayTextInTheShell(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("there is no POSIX shell")
	}
	const profile, text = "it's $(echo x); *", "a,Value=b}] `echo x` '\"\\\n$HOME"
	m := Mender{writer: writer{Options{Profile: profile}, "eu-west-1"}}
	commands := m.Retag([]tagging.Change{{GroupID: "sg-1", Key: text, To: tagging.Value{Text: text, Present: true}}})
	out, err := exec.CommandContext(t.Context(), shell, "-c", `aws() { printf '%s\n' "$@"; }; `+page.Line(commands.Remedy[0])).Output()
	if err != nil {
		t.Fatal(err)
	}
	words := strings.Split(strings.TrimSpace(string(out)), "\n")
	want := []string{"ec2", "create-tags", "--region", "eu-west-1", "--profile", profile, "--resources", "sg-1", "--tags"}
	var tags []struct{ Key, Value string }
	if last := len(words) - 1; !slices.Equal(words[:last], want) || json.Unmarshal([]byte(words[last]), &tags) != nil || tags[0].Key != text || tags[0].Value != text {
		t.Errorf("the shell passes %q", words)
	}
}
