package server

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// originSyntax is [scheme://][*.]host[:port], with * for any port.
var originSyntax = regexp.MustCompile(
	`^(?i)(?:([a-z][a-z0-9+-]*)://)?(?:(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(?::(\*|[1-9][0-9]*))?$`)

// originPatterns turns WebSocketConfig.Origins into patterns for path.Match.
func originPatterns(origins []string) (patterns []string, err error) {
	if len(origins) == 1 && origins[0] == "*" {
		return []string{"*"}, nil
	}
	for _, origin := range origins {
		if mistake := originMistake(origin); mistake != "" {
			return nil, fmt.Errorf("relay server: the origin %q %s", origin, mistake)
		}
		patterns = append(patterns, strings.NewReplacer("[", `\[`, "]", `\]`).Replace(origin))
	}
	return patterns, nil
}

func originMistake(origin string) string {
	if origin == "*" {
		return "lets in every site, so it must be the only one"
	}
	parts := originSyntax.FindStringSubmatch(origin)
	if parts == nil {
		return `is not a pattern like "game.example.com", "https://*.example.com" or "localhost:8000"`
	}
	scheme, port := strings.ToLower(parts[1]), parts[2]
	_, badPort := strconv.ParseUint(port, 10, 16)
	switch {
	case scheme == "ws" || scheme == "wss":
		return "is a relay's address; give the site of the game's page, with https:// or no scheme"
	case port == "443" && scheme != "http", port == "80" && scheme != "https":
		return "would match no page, since a browser leaves the default port out; remove :" + port
	case port != "" && port != "*" && badPort != nil:
		return "has a port above 65535"
	}
	return ""
}
