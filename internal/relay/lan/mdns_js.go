package lan

import (
	"context"
	"errors"
	"fmt"
)

var errBrowser = fmt.Errorf("lan: a browser cannot use the local network's mDNS: %w", errors.ErrUnsupported)

// Announce fails in a browser.
func Announce(h Host) (stop func(), err error) { return nil, errors.Join(errBrowser, h.check()) }

// Find fails in a browser.
func Find(context.Context, string) ([]Host, error) { return nil, errBrowser }
