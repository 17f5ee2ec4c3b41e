// Package det is arithmetic and randomness that give the same bits on every
// platform and in every release: a fixed-point number ([Fixed]), a vector of
// two ([Vec2]) and a random generator ([Rand]).
//
// All three are plain values with no pointer inside, so they are saved, loaded
// and hashed with the rest of a game's state. Their zero values are ready to
// use. No argument makes a function panic.
//
//rollback:deterministic
package det
