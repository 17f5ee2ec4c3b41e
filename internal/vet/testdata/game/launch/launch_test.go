package launch

import "github.com/rollback/rollback/rollbacktest"

var _ = rollbacktest.SaveInPlace() // want `at pooled/pooled.go:16`
