package page

var tick func()
