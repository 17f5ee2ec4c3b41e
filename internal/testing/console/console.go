// Package console is a small emulated machine for tests. It has the shape of real emulators: a
// processor with a table of method values, a bus behind an interface that points back at the
// machine, a cartridge, and two pictures that are swapped.
package console

import "math/rand/v2"

// A Console is a game's whole state.
type Console struct {
	CPU     *CPU
	Video   *Video
	RAM     []byte
	ROM     []byte
	Pads    [2]uint8
	Sprites []*Sprite
	// Watched is how long each sprite has been on the screen.
	Watched map[*Sprite]int32
	// Interrupt is one of two handlers, which take turns.
	Interrupt func()
	handlers  [2]func()
}

// A CPU runs the cartridge.
type CPU struct {
	Bus
	PC     uint16
	A, X   uint8
	Cycles uint64
	table  [256]func(operand uint8)
}

// A Bus is what the processor reads and writes.
type Bus interface {
	Read(address uint16) uint8
	Write(address uint16, value uint8)
}

// Video has the picture that is shown, and the one that is being drawn.
type Video struct {
	Front, Back *[]byte
	// Window is the renderer's.
	Window *string `rollback:"-"`
}

// A Sprite is made and dropped as the machine runs.
type Sprite struct {
	Place *uint8 // in RAM
	Next  *Sprite
}

type bus struct{ console *Console }

// New returns a machine with a cartridge and two pictures of these sizes. The cartridge does not compress.
func New(romSize, pictureSize int) *Console {
	c := &Console{RAM: make([]byte, 2048), ROM: make([]byte, romSize), Watched: map[*Sprite]int32{}}
	_, _ = rand.NewChaCha8([32]byte{}).Read(c.ROM) // it never fails
	c.Video = &Video{Front: new(make([]byte, pictureSize)), Back: new(make([]byte, pictureSize))}
	c.CPU = &CPU{Bus: &bus{c}}
	operations := []func(uint8){c.CPU.add, c.CPU.load, c.CPU.store, c.CPU.branch, c.CPU.transfer}
	for code := range c.CPU.table {
		c.CPU.table[code] = operations[code%len(operations)]
	}
	c.handlers = [2]func(){c.spawn, c.retire}
	c.Interrupt = c.handlers[0]
	return c
}

// Step runs one frame.
func (c *Console) Step(pads [2]uint8) {
	const instructions = 24
	c.Pads = pads
	for range instructions {
		c.CPU.step()
	}
	c.Interrupt()
	c.Interrupt = c.handlers[c.CPU.A%2]
	for _, s := range c.Sprites {
		c.Watched[s] += int32(*s.Place)
	}
	copy(*c.Video.Back, c.RAM)
	c.Video.Front, c.Video.Back = c.Video.Back, c.Video.Front
}

func (c *Console) spawn() {
	const most = 8
	if len(c.Sprites) == most {
		return
	}
	s := &Sprite{Place: &c.RAM[c.CPU.X]}
	if len(c.Sprites) > 0 {
		s.Next = c.Sprites[0]
		s.Next.Next = nil
	}
	c.Sprites = append(c.Sprites, s)
}

func (c *Console) retire() {
	if len(c.Sprites) > 0 {
		c.CPU.A += uint8(c.Watched[c.Sprites[0]])
		delete(c.Watched, c.Sprites[0])
		c.Sprites = c.Sprites[1:]
	}
}

func (b *bus) Read(address uint16) uint8 {
	c := b.console
	if int(address) < len(c.RAM) {
		return c.RAM[address] + c.Pads[address%2]
	}
	return c.ROM[int(address)%len(c.ROM)]
}

func (b *bus) Write(address uint16, value uint8) {
	b.console.RAM[int(address)%len(b.console.RAM)] = value
}

func (p *CPU) step() {
	const cartridge = 0x8000
	code, operand := p.Read(p.PC|cartridge), p.Read((p.PC+1)|cartridge)
	p.PC += 2
	p.Cycles++
	p.table[code](operand)
}

func (p *CPU) add(operand uint8)    { p.A += operand }
func (p *CPU) load(operand uint8)   { p.A ^= p.Read(uint16(operand) + uint16(p.X)) }
func (p *CPU) store(operand uint8)  { p.Write(uint16(operand)<<3+uint16(p.X), p.A) }
func (p *CPU) branch(operand uint8) { p.PC += uint16(operand & p.A) }
func (p *CPU) transfer(uint8)       { p.X += p.A }
