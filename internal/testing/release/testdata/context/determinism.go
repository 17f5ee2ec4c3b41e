package page

var NewWorld func() *World

var script func(rollback.PlayerHandle) Input
