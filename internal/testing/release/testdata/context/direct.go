package page

var cfg relay.Config
