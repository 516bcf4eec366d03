package iampolicy

import "strings"

// Unknown stands for any run of characters that cannot be seen. No policy can hold this character.
const Unknown = "\x00"

// like compares a text with a pattern in which * is any run of characters and ? any one.
func like(pattern, text string) Answer {
	return match(pattern, text, true)
}

func equals(want, text string) Answer {
	return match(want, text, false)
}

func equalsInAnyCase(want, text string) Answer {
	return equals(strings.ToLower(want), strings.ToLower(text))
}

// match is Yes if the pattern matches whatever the unknown parts of both are, and No if it matches for none.
func match(pattern, text string, wildcards bool) Answer {
	const unknown = 0
	p, t := []rune(pattern), []rune(text)
	// row[j] is the answer for the pattern so far and the first j characters of the text.
	above, row := make([]Answer, len(t)+1), make([]Answer, len(t)+1)
	for i := 0; i <= len(p); i++ {
		above, row = row, above
		for j := range row {
			switch inPattern, inText := i > 0, j > 0; {
			case inPattern && wildcards && p[i-1] == '*':
				if row[j] = above[j]; inText {
					row[j] = max(row[j], row[j-1])
				}
			case inPattern && p[i-1] == unknown, inText && t[j-1] == unknown:
				// The unknown part may end here, or take in the other side's character.
				if row[j] = above[j]; inText {
					row[j] = max(row[j], row[j-1])
				}
				row[j] = min(row[j], Maybe)
			case inPattern && inText && (p[i-1] == t[j-1] || wildcards && p[i-1] == '?'):
				row[j] = above[j-1]
			default:
				row[j] = answerOf(!inPattern && !inText)
			}
		}
	}
	return row[len(t)]
}
