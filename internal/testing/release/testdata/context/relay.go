package page

var cfg relay.Config
var client *relay.Client
var drawSeats func([]relay.Member, time.Duration)
var udp *socket.UDP
var NewWorld func(seed uint64, data []byte) World
