package relaywire

// FeatureArbiter is for an end that understands a room with Settings.Arbiter: its
// further seats, FrameArbiter and Unnamed. It implies FeatureLobby.
const FeatureArbiter Features = 4

// arbiterMark is set in the settings' number of players. That makes them too many
// for an end without the feature, which so can never take the room for a mesh.
const arbiterMark = 0x80

// ArbiterSeat stands for the arbiter where a packet's sender or receiver is a Seat.
// It is in no message.
const ArbiterSeat = NumSeats

// Unnamed is how many spectators the room has that the receiver is not told of.
type Unnamed struct{ Count uint16 }

func (*Unnamed) kind() kind { return kindUnnamed }

func (m *Unnamed) fields(c *codec) {
	number(c, &m.Count, 2)
	c.require(m.Count <= MaxSpectators, "it counts too many spectators")
}

// Bounds returns the most players and spectators of a room of this kind.
func (m Settings) Bounds() (players, spectators int) {
	if m.Arbiter {
		return MaxPlayers, MaxSpectators
	}
	return MeshPlayers, NamedSpectators
}

// Valid reports whether the room's size is within its bounds.
func (m Settings) Valid() bool {
	players, spectators := m.Bounds()
	return m.Players >= 1 && int(m.Players) <= players && int(m.Spectators) <= spectators
}

// size reads or writes the players and spectators. With an arbiter the latter take two bytes.
func (m *Settings) size(c *codec) {
	players := m.Players
	if m.Arbiter {
		players |= arbiterMark
	}
	number(c, &players, 1)
	if c.reading {
		m.Players, m.Arbiter = players&^arbiterMark, players&arbiterMark != 0
	}
	if m.Arbiter {
		number(c, &m.Spectators, 2)
	} else {
		number(c, &m.Spectators, 1)
	}
}

// Parts splits a lineup into messages that fit a link. The receiver joins them.
func (m Lineup) Parts() []Lineup {
	first := Lineup{Players: m.Players[:min(len(m.Players), MeshPlayers)], Open: m.Open}
	if rest := m.Players[len(first.Players):]; len(rest) > 0 {
		return append([]Lineup{first}, Lineup{Players: rest}.Parts()...)
	}
	return []Lineup{first}
}
