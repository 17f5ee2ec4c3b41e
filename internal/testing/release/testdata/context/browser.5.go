package page

var cfg webrtc.Config
