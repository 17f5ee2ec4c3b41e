//go:build !windows

package keytext

import "os"

// createPrivate makes a new file that only its owner can open.
func createPrivate(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, private)
}
