// Rollbackvet finds code in a game's simulation that can give different results
// on two peers, and says how to mend it.
//
// Mark the simulation's packages with a //rollback:deterministic comment, then
// run either of:
//
//	rollbackvet ./...
//	go vet -vettool="$(which rollbackvet)" ./...
//
// With -fix it applies its suggestions. "//rollback:ignore <reason>" silences a line.
package main

import (
	"golang.org/x/tools/go/analysis/singlechecker"

	"github.com/rollback/rollback/internal/tools/vet"
)

func main() { singlechecker.Main(vet.Analyzer) }
