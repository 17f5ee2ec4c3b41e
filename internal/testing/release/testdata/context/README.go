package page

func NewWorld(play.Setup) *World { return nil }

func drawText(string) {}

var pressed bool
