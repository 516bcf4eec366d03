package engine

import "testing"

func TestASentenceNeverRecasesAnIdentifier(t *testing.T) {
	for text, want := range map[string]string{
		"the form is: ekssg why":           "The form is: ekssg why.",
		"stopped.":                         "Stopped.",
		"subnet-0123456789abcdef0 is gone": "subnet-0123456789abcdef0 is gone.",
		"sg-0abc, sg-0def are gone":        "sg-0abc, sg-0def are gone.",
		"managed/web has no node":          "managed/web has no node.",
		"plan.json is empty":               "plan.json is empty.",
		"ec2:CreateTags was denied":        "ec2:CreateTags was denied.",
		"subnet_ids is empty":              "subnet_ids is empty.",
		"s3 is blocked":                    "s3 is blocked.",
	} {
		if got := Sentence(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
