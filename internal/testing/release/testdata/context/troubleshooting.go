package page

var file *os.File
