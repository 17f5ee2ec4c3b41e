package page

var request rollback.Request[Input, World]
