package command

import (
	"strings"

	"github.com/ekssg/terraform-provider-ekssg/internal/awscli"
	"github.com/ekssg/terraform-provider-ekssg/internal/page"
)

// commands are the AWS CLI lines that mend a finding or open a flow. The command only prints them.
type commands struct {
	RemedyCommands []string `json:"remedy_commands"`
	UndoCommands   []string `json:"undo_commands"`
}

func newCommands(c awscli.Commands) commands {
	return commands{list(c.Remedy), list(c.Undo)}
}

func (c commands) drawCommands(p page.Page) {
	if len(c.RemedyCommands) > 0 {
		p.Paragraph("", "To mend it with the AWS CLI:")
		p.Code("shell", strings.Join(c.RemedyCommands, "\n"))
		p.Paragraph("", "To undo that:")
		p.Code("shell", strings.Join(c.UndoCommands, "\n"))
	}
}
