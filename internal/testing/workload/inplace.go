package workload

import (
	"reflect"
	"runtime"
	"slices"
	"time"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/internal/state/walkbench"
)

// InPlaceWindow is the prediction window of the workload.
const InPlaceWindow = 8

// InPlace saves and loads a crowd of entities through the cells of a session that saves in place.
type InPlace struct {
	state, copied *walkbench.Crowd
	cells         []*rollback.GameStateCell[walkbench.Crowd]
	replace       bool
}

// NewInPlace returns the workload, warmed up. With replace, entities come and go in every frame.
func NewInPlace(replace bool) (*InPlace, error) {
	p := &InPlace{state: walkbench.NewCrowd(walkbench.Entities), copied: new(walkbench.Crowd), replace: replace}
	return p, p.start()
}

func (p *InPlace) start() error {
	builder := rollback.NewSessionBuilder[Input, walkbench.Crowd]().WithSaveInPlace(true).WithMaxPredictionWindow(InPlaceWindow)
	session, err := builder.WithNumPlayers(1).AddPlayer(rollback.Local(), 0).StartP2PSession(nil)
	for err == nil && len(p.cells) <= InPlaceWindow {
		if err = session.AddLocalInput(0, Input{}); err != nil {
			break
		}
		var requests []rollback.Request[Input, walkbench.Crowd]
		if requests, err = session.AdvanceFrame(); err == nil {
			p.cells = append(p.cells, requests[0].Cell)
			requests[0].Cell.Save(p.state)
		}
	}
	for i := 0; err == nil && i < 20; i++ {
		p.Cycle(InPlaceWindow + 1)
	}
	return err
}

// Cycle goes so many frames past a saved one, saves each but the last, and loads
// the first again. It returns the time of the saves together, and of the load.
func (p *InPlace) Cycle(frames int) (saves, load time.Duration) {
	for _, cell := range p.cells[1:frames] {
		p.state.Step(p.replace)
		start := time.Now()
		cell.Save(p.state)
		saves += time.Since(start)
	}
	p.state.Step(p.replace)
	start := time.Now()
	p.cells[0].Load(p.state)
	return saves, time.Since(start)
}

// ByHand copies the state once, as a careful programmer would.
func (p *InPlace) ByHand() { walkbench.CopyCrowd(p.copied, p.state) }

// Allocations returns those of ten cycles. It takes the least of a few tries,
// since the runtime allocates now and then by itself.
func (p *InPlace) Allocations() float64 {
	counts := make([]uint64, 4)
	for i := range counts {
		counts[i] = Allocations(func() {
			for range 10 {
				p.Cycle(InPlaceWindow + 1)
			}
		})
	}
	return float64(slices.Min(counts))
}

// InPlaceMemory returns the heap that a session keeps for a full window, over the size of the state.
func InPlaceMemory() (float64, error) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	p := &InPlace{state: walkbench.NewCrowd(walkbench.Entities)}
	before := heap()
	err := p.start()
	kept := heap() - before
	runtime.KeepAlive(p)
	perEntity := reflect.TypeFor[walkbench.Member]().Size() + reflect.TypeFor[*walkbench.Member]().Size()
	return kept / float64(walkbench.Entities*perEntity), err
}
