package page

var accounts interface {
	Verify(context.Context, []byte) error
}
