package protocol

import (
	"bytes"

	"github.com/rollback/rollback/internal/link/wire"
)

// newsExchange keeps each end up to date with one value of the other's. Only
// the newest version matters, and it rides in every packet until acknowledged.
type newsExchange struct {
	ours, theirs   []byte
	version, acked int
	theirVersion   int
	unread         bool
}

// Announce makes news the value that the peer is to have.
func (e *UdpProtocol) Announce(news []byte) {
	if n := &e.news; !bytes.Equal(n.ours, news) {
		n.ours = append(n.ours[:0], news...)
		n.version++
	}
}

// TakeNews returns the peer's newest value, once.
func (e *UdpProtocol) TakeNews() ([]byte, bool) {
	unread := e.news.unread
	e.news.unread = false
	return e.news.theirs, unread
}

func (n *newsExchange) pending() bool { return n.acked < n.version }

func (e *UdpProtocol) addNews(b *wire.Builder) {
	if e.owed&wire.HasNewsAck != 0 {
		b.NewsAck(e.news.theirVersion)
	}
	if e.news.pending() {
		b.News(e.news.version, e.news.ours)
	}
}

func (e *UdpProtocol) receiveNews(p *wire.Packet) {
	n := &e.news
	if p.Has&wire.HasNewsAck != 0 && p.NewsAck == n.version {
		n.acked = n.version
	}
	if p.Has&wire.HasNews != 0 {
		e.owed |= wire.HasNewsAck
		if p.NewsVersion > n.theirVersion {
			n.theirVersion, n.theirs, n.unread = p.NewsVersion, append(n.theirs[:0], p.News...), true
		}
	}
}
