package page

var token rollback.SeatToken

func sendToPlayer(rollback.PlayerHandle, rollback.SeatToken) {}

var a *arbiter.Arbiter
