package play

// AwaitDisk returns once a Match has written all that it has begun to, so that a test on virtual time need not race it.
func (m *Match[I, S]) AwaitDisk() {
	m.saver.wait()
	m.wallet.wait()
}
