package page

var token rollback.SeatToken

func sendToPlayer(rollback.PlayerHandle, rollback.SeatToken) {}
