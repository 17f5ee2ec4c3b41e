//go:build !js

package play

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/rollback/rollback/internal/relay/keytext"
	"github.com/rollback/rollback/internal/tools/saves"
)

// ownFiles is where the game's own saves are.
var ownFiles saves.Disk

// store is the folder in which a game keeps what must outlive its process.
type store string

func openStore(dir string) (store, error) {
	if dir == "" {
		config, err := os.UserConfigDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(config, "rollback", "tickets")
	}
	return store(dir), os.MkdirAll(dir, 0o700)
}

func (s store) path(name string) string { return filepath.Join(string(s), name) }

// own reports whether this very window wrote a name, which only a browser's tab can know.
func (store) own(string) bool { return false }

// written returns when a name was last written, or false if it does not exist.
func (s store) written(name string) (time.Time, bool) {
	info, err := os.Lstat(s.path(name))
	if err != nil {
		return time.Time{}, false
	}
	return info.ModTime(), true
}

// read returns at most limit bytes.
func (s store) read(name string, limit int64) ([]byte, error) {
	f, err := os.Open(s.path(name))
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(f, limit))
	return data, errors.Join(err, f.Close())
}

// write leaves the old contents or the new.
func (s store) write(name string, data []byte) error {
	return keytext.Replace(s.path(name), data, 0o600)
}

func (s store) remove(name string) error { return os.Remove(s.path(name)) }

// lock returns nil if a live process has the name. The system unlocks it when ours dies.
func (s store) lock(name string) (unlock func(), err error) {
	lock := flock.New(s.path(name) + ".lock")
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	return func() { _ = lock.Unlock() }, nil
}

// awaitStore waits for a job, as a process may.
func awaitStore(done <-chan struct{}) { <-done }

// storeIdle is closed when the jobs that awaitStore was given are done.
func storeIdle() <-chan struct{} { return finished }
