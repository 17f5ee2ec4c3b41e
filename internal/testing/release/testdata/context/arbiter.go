package page

var token rollback.SeatToken
