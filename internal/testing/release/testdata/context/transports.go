package page

type Addr = socket.Addr

var a, b socket.NonBlockingSocket
var addrA, addrB socket.Addr
