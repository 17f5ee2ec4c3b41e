package page

var address string
var code string
var mux *http.ServeMux
var page fs.FS
var relayServer *server.Server
var roots = new(tls.Config).RootCAs

var cfg relay.Config
