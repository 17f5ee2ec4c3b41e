package server

import (
	"slices"

	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/link/snapshot"
	"github.com/rollback/rollback/internal/link/wire"
)

// How a snapshot goes on to a client. It is passed on as it comes, but for its last message, without
// which it cannot be loaded. That waits until it is whole, and its donor is still believed.

// maxDownloads bounds the snapshots that wait for one client.
const maxDownloads = 3

func (c *client) download(held *snapshot.Copy) {
	if len(c.downloads) == 0 && held != c.preview {
		c.sentMessages = 0
	}
	c.preview = nil
	c.downloads = append(c.downloads[:min(len(c.downloads), maxDownloads-1)], held)
}

// choosePreview gives a client that waits the upload that it is likely to be granted. It keeps the one that it has, while that goes on.
func (s *Server) choosePreview(c *client) {
	var chosen *snapshot.Copy
	for i := range s.seats {
		donor := s.seats[i].owner
		if donor == nil || donor.asked != stateUpload || donor.upload == nil || !donor.believed() {
			continue
		}
		if f := base.Frame(donor.upload.Frame()); f >= c.request.fresh && f <= s.visible(c) && (chosen == nil || donor.upload == c.preview) {
			chosen = donor.upload
		}
	}
	if len(c.downloads) == 0 && chosen != c.preview {
		c.preview = chosen
		c.sentMessages = 0
	}
}

// nextDownload is the snapshot of which a client is owed a message, or nil.
func (c *client) nextDownload() *snapshot.Copy {
	switch {
	case len(c.downloads) > 0:
		return c.downloads[0]
	case c.preview != nil && c.request.kind != noRequest && c.sentMessages < c.preview.Messages()-1:
		return c.preview
	}
	return nil
}

// pump moves a client's download along, and reports whether its channel wanted more.
func (c *client) pump(scratch *[]byte) (pumped bool) {
	for held := c.nextDownload(); held != nil && c.Channel().Hungry(); held = c.nextDownload() {
		pumped = true
		*scratch = held.AppendMessage(append((*scratch)[:0], byte(wire.MsgSnapshot)), c.sentMessages)
		c.say(*scratch)
		c.sentMessages++
		if c.sentMessages == held.Messages() {
			c.downloads = slices.Delete(c.downloads, 0, 1)
			c.sentMessages = 0
		}
	}
	return pumped
}
