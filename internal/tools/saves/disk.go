package saves

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Disk is the Store of the file system.
type Disk struct{}

// Open implements Store.
func (Disk) Open(file string) (io.ReadCloser, error) { return os.Open(file) }

// Replace implements Store. The file keeps its old bytes until the new ones are all on the disk.
func (Disk) Replace(file string, data io.Reader) error {
	draft, err := os.CreateTemp(filepath.Dir(file), filepath.Base(file)+".*.tmp")
	if err != nil {
		return err
	}
	_, err = io.Copy(draft, data)
	if err == nil {
		err = draft.Sync()
	}
	err = cmp.Or(err, draft.Close())
	if err == nil {
		err = os.Rename(draft.Name(), file)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return nil
}
