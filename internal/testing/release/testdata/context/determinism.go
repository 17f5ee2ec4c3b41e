package page

var NewWorld func() *World
