package netlab

import "fmt"

// Neighbours returns a new namespace with a cable to each of so many others, and
// to nothing else. On the nth cable it is 10.1.n.1, and its neighbour 10.1.n.2.
func (l *Lab) Neighbours(count int) (middle string, neighbours []string) {
	middle = l.namespace("middle")
	for n := 1; n <= count; n++ {
		neighbour := l.namespace(fmt.Sprint("neighbour", n))
		l.cable(middle, fmt.Sprint("to", n), fmt.Sprintf("10.1.%d.1", n), neighbour, "eth0", fmt.Sprintf("10.1.%d.2", n))
		neighbours = append(neighbours, neighbour)
	}
	return middle, neighbours
}
