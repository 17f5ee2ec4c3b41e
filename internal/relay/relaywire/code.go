package relaywire

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/rollback/rollback/internal/relay/secure"
)

const (
	// codeAlphabet leaves out 0, O, 1, I, L, U and V, and the letters that look
	// like 2, 5 and 8.
	codeAlphabet = "23456789ACDEFGHJKMNPQRTWXY"
	codeLength   = 8 // 37 bits

	minCode = 3
	maxCode = 32
)

// NewCode returns a random room code.
func NewCode(random secure.Random) string {
	var code [codeLength]byte
	n := random.Uint64() // so much larger than the number of codes that they are as good as even
	for i := range code {
		code[i] = codeAlphabet[n%uint64(len(codeAlphabet))]
		n /= uint64(len(codeAlphabet))
	}
	return string(code[:])
}

// ParseCode returns a typed code as it is shown: in capitals, without spaces
// and dashes.
func ParseCode(typed string) (string, error) {
	var code []byte
	for _, r := range typed {
		if r >= '！' && r <= '～' { // as an East Asian keyboard types them
			r += '!' - '！'
		}
		switch {
		case r >= 'a' && r <= 'z':
			code = append(code, byte(r-'a'+'A'))
		case r >= 'A' && r <= 'Z', r >= '0' && r <= '9':
			code = append(code, byte(r))
		case r == '_', r == 'ー', unicode.In(r, unicode.White_Space, unicode.Dash, unicode.Cf):
		default:
			return "", fmt.Errorf("%.40q has the character %q; a code has only the letters A to Z and digits", typed, r)
		}
	}
	if len(code) < minCode || len(code) > maxCode {
		return "", fmt.Errorf("%.40q has %d letters and digits; a code has %d to %d", typed, len(code), minCode, maxCode)
	}
	return string(code), nil
}

// CodeKey is a code as it is compared.
type CodeKey string

var lookAlikes = strings.NewReplacer("O", "0", "I", "1", "L", "1")

// KeyOf returns the key of a code from ParseCode.
func KeyOf(code string) CodeKey { return CodeKey(lookAlikes.Replace(code)) }
