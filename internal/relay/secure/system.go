package secure

import "crypto/rand"

// System is the operating system's randomness, for owners outside a simulation.
var System Random = func(b []byte) { _, _ = rand.Read(b) } // documented never to fail
