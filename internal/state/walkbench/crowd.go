package walkbench

import "math/rand/v2"

// Member is an entity of 128 bytes, on a 64-bit platform, that may point to another.
type Member struct {
	Body
	Stats  [9]int64
	Target *Member
}

// Crowd keeps its entities behind pointers. Few of them change in a frame.
type Crowd struct {
	Frame   uint64
	Members []*Member // indexed by ID
	random  rand.PCG
}

// NewCrowd returns a state of n entities, of which one in four has a target.
func NewCrowd(n int) *Crowd {
	s, r := &Crowd{Members: make([]*Member, n)}, newRand()
	for id := range n {
		s.Members[id] = &Member{Body: newBody(r, id)}
	}
	for i := 0; i < n; i += 4 {
		s.Members[i].Target = s.Members[r.IntN(n)]
	}
	return s
}

// Step changes one entity in twenty, at random. With replace, it also replaces ten.
func (s *Crowd) Step(replace bool) {
	s.Frame++
	const stride = 20
	for i := 0; i < len(s.Members); i += stride {
		m := s.Members[i+int(s.random.Uint64()%stride)]
		m.Pos.X += m.Vel.X
		m.Pos.Y += m.Vel.Y
		m.Stats[s.Frame%9]++
	}
	for i := 0; replace && i < 10; i++ {
		id := s.random.Uint64() % uint64(len(s.Members))
		s.Members[id] = &Member{Body: s.Members[id].Body}
	}
}

// CopyCrowd copies by hand.
func CopyCrowd(dst, src *Crowd) {
	dst.Frame = src.Frame
	dst.random = src.random
	for len(dst.Members) < len(src.Members) {
		dst.Members = append(dst.Members, new(Member))
	}
	for i, m := range src.Members {
		*dst.Members[i] = *m
		if m.Target != nil {
			dst.Members[i].Target = dst.Members[m.Target.ID]
		}
	}
}
