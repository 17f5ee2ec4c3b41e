// Package udpbatch moves many datagrams in a system call, for a reader that has
// fallen behind or does not wait for each. Only Linux has such calls.
//
// A batched read allocates each sender's address, and saves no CPU while few
// datagrams wait. So a reader takes them singly until Behind says otherwise.
package udpbatch

// Size is the most datagrams of a batch.
const Size = 64
