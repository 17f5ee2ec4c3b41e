package page

var game rollbacktest.Game[Input, World]
