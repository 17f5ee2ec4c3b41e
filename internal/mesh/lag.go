package mesh

// A player's input delay shortens the others' rollbacks, not its own. One whose machine cannot afford them plays
// some frames behind the others, and adds as many to its delay. Its inputs then reach them just as before.

// AddDelay asks for so many frames of that. They come or go one in a tick.
func (p *Player) AddDelay(frames int) { p.wantedLag = frames }

// AddedDelay is the frames that are in effect.
func (p *Player) AddedDelay() int { return p.pacer.Lag() }

// changeLag ends a tick that could play a frame by playing none, or two. Either way it takes one input.
func (p *Player) changeLag() error {
	switch lag := p.pacer.Lag(); {
	case lag < p.wantedLag:
		p.driver.Lengthen()
		p.pacer.SetLag(lag + 1)
		return errLengthening
	case p.driver.CanShorten():
		p.stats.CountRollback(p.driver.Shorten())
		p.pacer.SetLag(lag - 1)
	default:
		p.stats.CountRollback(p.driver.Advance())
	}
	return nil
}
