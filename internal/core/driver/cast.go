package driver

import (
	"github.com/rollback/rollback/internal/core/base"
	"github.com/rollback/rollback/internal/core/cast"
)

// Introduce gives the profile of a player, in case it arrives in frame f. That of a frame before a snapshot is ignored.
func (d *Driver) Introduce(f base.Frame, a cast.Arrival) {
	if f >= d.layer.Collected() {
		d.layer.Introduce(f, a)
	}
}

// Depart has those of some players depart who are absent in frame f.
func (d *Driver) Depart(f base.Frame, handles base.Set) {
	if f >= d.layer.Collected() {
		d.layer.Depart(f, handles)
		return
	}
	// It is from before a snapshot.
	for handle := range handles.All() {
		d.layer.Reseat(int(handle), false)
	}
}

// Seated is the players who have arrived and not departed, in the frames that are collected.
func (d *Driver) Seated() base.Set { return d.layer.Seated(d.layer.Collected()) }
