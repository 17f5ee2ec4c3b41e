package reliable

// buffer is a queue of bytes that stay contiguous.
type buffer struct {
	buf  []byte
	head int
}

func (b *buffer) bytes() []byte { return b.buf[b.head:] }

// reserve makes room to append n bytes. It overwrites nothing, not even the
// bytes before head.
func (b *buffer) reserve(n int) {
	if cap(b.buf)-len(b.buf) < n {
		live := b.bytes()
		b.buf, b.head = append(make([]byte, 0, len(live)+len(live)/2+n), live...), 0
	}
}

// compact moves the bytes to the front, once that costs less than it frees.
func (b *buffer) compact() {
	if b.head > len(b.buf)/2 {
		b.buf, b.head = b.buf[:copy(b.buf, b.bytes())], 0
	}
}
