package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// replayFile is the path to record to.
type replayFile string

// create opens the file. A resumed match goes to PATH.2, PATH.3 and so on, to
// spare what was recorded before the crash.
func (path replayFile) create(resumed bool) (io.WriteCloser, error) {
	if !resumed {
		return os.Create(string(path))
	}
	const maxParts = 1000
	for part := 2; ; part++ {
		f, err := os.OpenFile(fmt.Sprintf("%s.%d", path, part), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if !errors.Is(err, fs.ErrExist) || part == maxParts {
			return f, err
		}
	}
}
