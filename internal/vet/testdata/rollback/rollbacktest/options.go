package rollbacktest

func SaveInPlace() func() { return nil }
