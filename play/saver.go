package play

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/tools/saves"
)

// autosaveFile stands for the autosave, wherever a file is named.
const autosaveFile = "the unfinished match"

// hashSize is that of the content's hash, with which the autosave's file begins.
const hashSize = 8

// saver is the [rollback.SaveStore] of a Match. It has the game's own files, and the autosave in a pocket. That one's
// content is in a file beside it, so that a level is written once and not every few seconds.
type saver struct {
	wallet *wallet

	mu sync.Mutex
	// writing has a channel for each file that a session has been asked to save, which is closed when that is over.
	writing map[string]chan struct{}
	// outcomes is the writes that the Match has yet to hear of, and untold says that there are some.
	outcomes []written
	untold   atomic.Bool

	// content is what goes with the autosave that is being written, and contentHash its hash or 0.
	content     []byte
	contentHash uint64
}

var _ saves.ContentKeeper = (*saver)(nil)

// written is how a write has gone.
type written struct {
	file  string
	bytes int
	err   error
}

var errStillWriting = fmt.Errorf("%w: the last save to that file is still being written", rollback.ErrRateLimited)

// save has a session write a file, unless that is being written.
func (s *saver) save(file string, write func(string) error) error {
	if !isDone(s.pending(file)) {
		return errStillWriting
	}
	s.mu.Lock()
	s.writing[file] = make(chan struct{})
	s.mu.Unlock()
	err := write(file)
	if err != nil {
		s.release(file)
	}
	return err
}

// pending is closed when a file is no longer being written.
func (s *saver) pending(file string) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if done, ok := s.writing[file]; ok {
		return done
	}
	return finished
}

func (s *saver) release(file string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if done, ok := s.writing[file]; ok { // unless the game has saved through Match.Use
		close(done)
		delete(s.writing, file)
	}
}

// wait returns when all that are being written now have been.
func (s *saver) wait() {
	s.mu.Lock()
	var all []chan struct{}
	for _, done := range s.writing {
		all = append(all, done)
	}
	s.mu.Unlock()
	for _, done := range all {
		<-done
	}
}

func (s *saver) take() []written {
	if !s.untold.Swap(false) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	outcomes := s.outcomes
	s.outcomes = nil
	return outcomes
}

// Replace implements rollback.SaveStore.
func (s *saver) Replace(file string, data io.Reader) error {
	outcome := written{file: file}
	if file == autosaveFile {
		outcome.bytes, outcome.err = s.replaceAutosave(data)
	} else {
		outcome.err = ownFiles.Replace(file, data)
	}
	s.mu.Lock()
	s.outcomes = append(s.outcomes[max(len(s.outcomes)+1-maxEvents, 0):], outcome)
	s.untold.Store(true)
	s.mu.Unlock()
	s.release(file)
	return outcome.err
}

func (s *saver) replaceAutosave(data io.Reader) (size int, err error) {
	p := &s.wallet.autosave
	file := bytes.NewBuffer(binary.BigEndian.AppendUint64(nil, s.contentHash))
	if _, err := file.ReadFrom(data); err != nil {
		return 0, err
	}
	// The new content is there before the save that needs it, and the old goes after the save that did.
	old := p.contentHash()
	if _, there := p.store.written(p.contentName(s.contentHash)); s.contentHash != 0 && (old != s.contentHash || !there) {
		if err := p.store.write(p.contentName(s.contentHash), s.content); err != nil {
			return 0, err
		}
	}
	unused := old
	if err = p.store.write(p.name, file.Bytes()); err != nil {
		unused = s.contentHash
	}
	if old != s.contentHash {
		_ = p.store.remove(p.contentName(unused)) // there may be none
	}
	return file.Len(), err
}

// KeepContent implements saves.ContentKeeper.
func (s *saver) KeepContent(file string, content []byte) bool {
	switch {
	case file != autosaveFile:
		return false
	case len(content) == 0:
		s.contentHash = 0
	case len(content) != len(s.content) || &content[0] != &s.content[0]:
		s.contentHash = hashOf(content)
	}
	s.content = content
	return true
}

func hashOf(content []byte) uint64 { return xxhash.Sum64(content) | 1 }

// Content implements saves.ContentKeeper.
func (s *saver) Content(file string) ([]byte, error) {
	if file != autosaveFile {
		return nil, nil
	}
	p := &s.wallet.autosave
	hash := p.contentHash()
	if hash == 0 {
		return nil, nil
	}
	content, err := p.store.read(p.contentName(hash), rollback.MaxContent)
	if err == nil && hashOf(content) != hash {
		err = fmt.Errorf("%w: its content has changed", rollback.ErrReplayDamaged)
	}
	return content, err
}

// Open implements rollback.SaveStore.
func (s *saver) Open(file string) (io.ReadCloser, error) {
	if file != autosaveFile {
		return ownFiles.Open(file)
	}
	if s.wallet == nil || !s.wallet.open() || s.wallet.autosave.rank == taken {
		return nil, errors.New("this Match keeps no autosave")
	}
	p := &s.wallet.autosave
	data, err := p.store.read(p.name, math.MaxInt32)
	return io.NopCloser(bytes.NewReader(data[min(hashSize, len(data)):])), err
}

// contentHash is that of the autosave which is in the pocket, or 0.
func (p *pocket) contentHash() uint64 {
	head, _ := p.store.read(p.name, hashSize) // one that cannot be read has no content to keep
	if len(head) < hashSize {
		return 0
	}
	return binary.BigEndian.Uint64(head)
}

func (p *pocket) contentName(hash uint64) string { return fmt.Sprintf("%s.%016x", p.name, hash) }

// removeAutosave may fail, and the match is then offered again.
func (p *pocket) removeAutosave() {
	content := p.contentName(p.contentHash())
	_ = p.store.remove(p.name)
	_ = p.store.remove(content)
}
