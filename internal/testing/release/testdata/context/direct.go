package page

var game play.Game[Input, World]
