//rollback:deterministic
package rules

var turn int

func Next() { turn++ } // want `package variable turn`
