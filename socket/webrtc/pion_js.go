package webrtc

import pion "github.com/pion/webrtc/v4"

// mayWait is false, since a page's callback that waited for a promise would hang.
const mayWait = false

// hidesAddresses says that a browser may link from an address that it does not offer.
const hidesAddresses = true

func newAPI(Config) *pion.API { return pion.NewAPI() }

// prepareChannel spares each message a trip through a Blob, Firefox's default.
func prepareChannel(channel *pion.DataChannel) { channel.JSValue().Set("binaryType", "arraybuffer") }

func release(pc *pion.PeerConnection, channel *pion.DataChannel) {
	if channel != nil {
		_ = channel.Close() // frees its callbacks
	}
	_ = pc.Close() // nothing is left to do about a failure
}
