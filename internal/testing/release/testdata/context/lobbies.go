package page

var cfg relay.Config
var client *relay.Client
var room relay.Room
var drawRow func(code, host string, free int, data []byte)
var drawChat func(name, text string)

func (w *World) Choose(rollback.PlayerHandle, string) {}
