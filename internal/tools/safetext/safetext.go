// Package safetext keeps other people's text from acting on a terminal: it
// escapes control characters, and those that hide or reorder what follows.
package safetext

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

// EscapeLines is Escape for a text whose line breaks are our own.
func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}

// Escape writes each character that is not graphic as \uXXXX, as JSON would. So
// the result of a JSON encoder stays the same JSON.
func Escape(text string) string {
	escaped := make([]byte, 0, len(text))
	for _, r := range text {
		if strconv.IsGraphic(r) {
			escaped = append(escaped, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return string(escaped)
}
