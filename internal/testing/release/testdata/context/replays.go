package page

var frame rollback.Frame
var replay *rollback.ReplaySession[Input, World]
