package order

func needsImports(m map[string]int) {
	for name, score := range m { // want `range over map`
		use(name, score)
	}
	for name, score := range m { // want `range over map`
		score := score + 1
		use(name, score)
	}
}
