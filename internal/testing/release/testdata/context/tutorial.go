package page

func NewWorld(players int, seed uint64) *World { return nil }
