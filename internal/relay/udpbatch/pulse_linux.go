package udpbatch

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Pulse paces a reader that does not wait for datagrams. It wakes the process once in each
// period. The runtime's timers wait in whole milliseconds, and so wake it twice.
type Pulse struct {
	timer *os.File
	count [8]byte
}

// NewPulse starts one.
func NewPulse(period time.Duration) (*Pulse, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	every := unix.NsecToTimespec(int64(period))
	if err := unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Interval: every, Value: every}, nil); err != nil {
		return nil, errors.Join(err, unix.Close(fd))
	}
	return &Pulse{timer: os.NewFile(uintptr(fd), "pulse")}, nil
}

// Wait returns at the end of the period, or at once if one has ended since the last Wait.
func (p *Pulse) Wait() { _, _ = p.timer.Read(p.count[:]) } // it fails only after Stop

// Stop frees the pulse.
func (p *Pulse) Stop() { _ = p.timer.Close() } // it fails only the second time
