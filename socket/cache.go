package socket

// cacheSize is how many other keys must be used before a key can be forgotten.
const cacheSize = 1024

// cache is a map that holds at most 2×cacheSize keys, forgetting those not used
// for the longest time a generation at once. Its zero value is empty.
type cache[K comparable, V any] struct{ young, old map[K]V }

func (c *cache[K, V]) get(key K) (V, bool) {
	value, ok := c.young[key]
	if !ok {
		if value, ok = c.old[key]; ok {
			c.put(key, value)
		}
	}
	return value, ok
}

func (c *cache[K, V]) put(key K, value V) {
	if len(c.young) >= cacheSize {
		clear(c.old)
		c.young, c.old = c.old, c.young
	}
	if c.young == nil {
		c.young = map[K]V{}
	}
	c.young[key] = value
}
