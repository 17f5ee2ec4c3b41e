//rollback:deterministic
package dice

type Dice struct{ state uint64 }

func (d *Dice) next() { d.state++ }

func (d *Dice) Roll() uint64 { d.next(); return d.state }
