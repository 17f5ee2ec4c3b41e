package udpbatch

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Ticker paces a reader that does not wait for datagrams. It wakes the process once in each
// period. The runtime's timers wait in whole milliseconds, and so wake it twice.
type Ticker struct {
	timer *os.File
	count [8]byte
}

// NewTicker starts one.
func NewTicker(period time.Duration) (*Ticker, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	every := unix.NsecToTimespec(int64(period))
	if err := unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Interval: every, Value: every}, nil); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return &Ticker{timer: os.NewFile(uintptr(fd), "ticker")}, nil
}

// Wait returns at the end of the period, or at once if one has ended since the last Wait.
func (p *Ticker) Wait() { _, _ = p.timer.Read(p.count[:]) } // it fails only after Stop

// Stop frees the ticker.
func (p *Ticker) Stop() { _ = p.timer.Close() } // it fails only the second time
