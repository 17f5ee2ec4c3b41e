package page

func NewWorld(uint64) *World { return nil }
