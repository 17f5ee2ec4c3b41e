// Package vault keeps a session's saved states, as deep copies or in place, and
// hashes, encodes and compares them the same way in both cases.
package vault

import (
	"reflect"

	"github.com/rollback/rollback/internal/state/inplace"
	"github.com/rollback/rollback/internal/state/rules"
	"github.com/rollback/rollback/internal/state/walk"
)

// A Choice is how states are to be saved. A session builder embeds one, which
// lets package rollbacktest read it.
type Choice struct{ inPlace bool }

// Choose returns a choice. The zero value is the deep copy.
func Choose(inPlace bool) Choice { return Choice{inPlace} }

func (c Choice) choice() Choice { return c }

// A Chooser is a Choice, or what embeds one.
type Chooser interface{ choice() Choice }

// ChoiceOf returns the choice that c has.
func ChoiceOf(c Chooser) Choice { return c.choice() }

// A Vault is what the cells of one session share. One goroutine uses it at a time.
type Vault[S any] struct {
	// BeforeLoad, if set, sees the state that a load is about to replace.
	BeforeLoad func(live *S)
	// OnUnknown, if set, is told once of each type that a save holds and that a
	// fresh process could not decode.
	OnUnknown func(err error)
	// AllowBlind lets Checksum take a state in which nothing is checked, as a replay
	// of one needs.
	AllowBlind bool

	rules   *rules.Set
	walker  *walk.Walker[S]
	history *inplace.History[S] // nil unless states are saved in place
	images  *walk.Images[S]     // the same, and until the first state has been seen
	head    []byte              // scratch of a preface
	err     error

	// learnt is set once the walker has seen the session's first state, and blind if
	// nothing in that is checked.
	learnt, blind bool
	typesMet      int // when unknown ones were last looked for
	reported      map[reflect.Type]bool

	// newest is the cell of the last save in place. If sendable is not nil, it is about that save.
	newest   *Cell[S]
	sendable *error

	// carry is what the last snapshot's load took over into the state carriedTo, until CheckCarried.
	carry     *rules.Carry
	carriedTo *S
}

// New returns a vault, or an error with the path to a field that cannot be saved.
func New[S any](how Choice) (*Vault[S], error) {
	set, inPlace := rules.Current(), how.inPlace
	v := &Vault[S]{rules: set}
	var err error
	if inPlace {
		v.history, err = inplace.New[S](set)
	}
	if err == nil {
		v.walker, err = walk.NewWith[S](set, inPlace)
	}
	if err != nil {
		return nil, err
	}
	return v, nil
}

// InPlace reports whether states are saved in place.
func (v *Vault[S]) InPlace() bool { return v.history != nil }

// Size is the bytes that the last save in place compared, or 0.
func (v *Vault[S]) Size() int {
	if v.history == nil {
		return 0
	}
	return v.history.Size()
}

// Err is the first failure of a save or a load.
func (v *Vault[S]) Err() error { return v.err }

func (v *Vault[S]) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

// Constants is a hash of the tables that are named as constant, or 0.
func (v *Vault[S]) Constants() uint64 { return v.rules.Constants() }

// Carrying reports whether CheckCarried has anything to do.
func (v *Vault[S]) Carrying() bool { return v.carry != nil }

// CheckCarried fails the vault if the last snapshot has left a shared or local field zero, and the game has not set it since.
func (v *Vault[S]) CheckCarried() {
	if err := v.carry.Check(v.carriedTo); err != nil {
		v.fail(err)
	}
	v.carry = nil
	v.carriedTo = nil
}

// NewCell returns an empty cell.
func (v *Vault[S]) NewCell() *Cell[S] { return &Cell[S]{vault: v} }

// Shape returns a fingerprint of the checked part of the state's type.
func (v *Vault[S]) Shape() uint64 { return v.walker.ShapeOf(walk.Checked) }

// Learn makes what first holds known, unless an earlier state has been seen: its types and,
// if it is saved in place, its objects and funcs.
func (v *Vault[S]) Learn(first *S) {
	if v.learnt {
		return
	}
	v.learnt = true
	v.walker.Learn(first)
	v.blind = v.walker.Blind(first)
	if v.history != nil {
		v.images = walk.NewImages(v.rules, first)
	}
}

// NeedsFirst reports whether the vault has yet to see frame 0, without which it cannot make or read an image.
func (v *Vault[S]) NeedsFirst() bool { return v.history != nil && !v.learnt }

// noticeTypes looks for unknown types in a state, if the last walk over it met any new ones.
func (v *Vault[S]) noticeTypes(state *S) {
	met := v.walker.TypesMet()
	if v.history != nil {
		met = v.history.TypesMet()
	}
	if v.OnUnknown == nil || met == v.typesMet {
		return
	}
	v.typesMet = met
	if v.reported == nil {
		v.reported = map[reflect.Type]bool{}
	}
	for _, unknown := range v.walker.Unknowns(state) {
		if !v.reported[unknown.Type] && !v.images.Knows(unknown.Type) {
			v.reported[unknown.Type] = true
			v.OnUnknown(unknown.Err)
		}
	}
}

// Disturbed calls act, and returns the path to memory that act changed although
// a save of this vault holds it. Deep copies share nothing, and so find none.
func (v *Vault[S]) Disturbed(act func()) (path string, found bool) {
	if v.history == nil {
		act()
		return "", false
	}
	return v.history.Disturbed(act)
}
