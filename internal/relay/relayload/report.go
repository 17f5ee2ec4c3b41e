package relayload

import (
	"fmt"
	"time"
)

// maxLag is how late the generator may be and still be said to keep time.
const maxLag = 100 * time.Millisecond

// Report is the outcome of a run. It counts packets in a mesh, and inputs with an arbiter.
type Report struct {
	Arbiter bool
	// Due is how many the rate asks for. Sent is less if the generator could not
	// keep up, or a client ended. An input is delivered if it was not replaced.
	Due, Sent, Delivered int64
	// Behind counts the spectators that fell behind their match.
	Behind int
	// Lag is the furthest that the generator fell behind its schedule.
	Lag time.Duration
	// Latency is from one player's SendTo to another's ReceiveFrom. It is nil with an arbiter.
	Latency *Histogram
	// Ended counts clients that lost their seat, and Cause is the first one's error.
	Ended int
	Cause error

	// With Config.Metrics, Cores is the relay's CPU time during play over the time that
	// passed, and Memory what its resident bytes have grown by since before the rooms opened.
	Cores  float64
	Memory int64
}

// Passed reports whether 99.9% of what was due has been delivered, and every spectator has kept up.
func (r Report) Passed() bool { return r.Delivered*1000 >= r.Due*999 && r.Behind == 0 }

// Shortfall returns nil for a run that passed, or says which side fell short. A
// generator that is late sends in bursts, so its losses prove nothing of the relay.
func (r Report) Shortfall() error {
	unsent, lost := r.Due-r.Sent, r.Sent-r.Delivered
	what, fate, missing := "packets", "lost", "did not arrive"
	if r.Arbiter {
		what, fate, missing = "inputs", "replaced", "were replaced or not played in time"
	}
	switch {
	case r.Passed():
		return nil
	case r.Lag > maxLag:
		return fmt.Errorf("the generator fell short: it was up to %v behind time, so that %d %s were not sent and %d were %s; "+
			"this says nothing of the relay, so give the generator a machine of its own, or fewer rooms", r.Lag.Round(time.Millisecond), unsent, what, lost, fate)
	case r.Ended > 0:
		return fmt.Errorf("the relay or the network fell short: the generator kept time, and %d clients lost their seats", r.Ended)
	case r.Behind > 0:
		return fmt.Errorf("the relay or the network fell short: the generator kept time, and %d spectators fell behind", r.Behind)
	}
	return fmt.Errorf("the relay or the network fell short: the generator kept time, and %d of %d %s %s", unsent+lost, r.Due, what, missing)
}

func (r *Report) noteEnd(err error) {
	if err == nil {
		return
	}
	if r.Ended == 0 {
		r.Cause = err
	}
	r.Ended++
}
