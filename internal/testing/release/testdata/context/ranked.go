package page

var key server.Key

var accounts interface {
	Owner(context.Context, []byte) (string, error)
	NoteRoom(account, code string)
}

var ladder interface {
	Store(context.Context, server.Record) error
}
