package page

type Item struct{}
