package page

func showWinner(*World, []rollback.PlayerHandle) {}
