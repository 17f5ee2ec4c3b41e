package base

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ErrRateLimited means that messages are being sent too fast.
var ErrRateLimited = errors.New("rollback: rate limited")

// UnsafeRune reports whether r could move a terminal's cursor, break a line of
// a log, or reverse the text that follows it.
func UnsafeRune(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// IsText reports whether s is UTF-8 that is safe to show on one line.
func IsText(s string) bool { return utf8.ValidString(s) && !strings.ContainsFunc(s, UnsafeRune) }
