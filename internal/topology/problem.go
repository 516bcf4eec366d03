package topology

import "fmt"

// Problem is something to tell the user: a short title, then the object, the
// cause and the next step. It serves as an error or as a warning.
type Problem struct {
	Title, Detail string
}

// Problemf builds a Problem with a formatted detail.
func Problemf(title, format string, args ...any) *Problem {
	return &Problem{Title: title, Detail: fmt.Sprintf(format, args...)}
}

func (p *Problem) Error() string {
	return p.Title + ": " + p.Detail
}
