package relayload

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	scrapeTimeout = 5 * time.Second
	maxScrape     = 1 << 20
)

// Usage is what a relay's process has spent.
type Usage struct {
	CPU           time.Duration
	ResidentBytes int64
}

// scrape reads a relay's metrics. Without a URL it returns zero.
func scrape(ctx context.Context, url string) (usage Usage, err error) {
	if url == "" {
		return usage, nil
	}
	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	if usage, err = fetchUsage(ctx, url); err != nil {
		return usage, fmt.Errorf("cannot read the relay's metrics: %w", err)
	}
	return usage, nil
}

func fetchUsage(ctx context.Context, url string) (Usage, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return Usage{}, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return Usage{}, err
	}
	defer func() { _ = response.Body.Close() }() // all that is needed has been read
	if response.StatusCode != http.StatusOK {
		return Usage{}, fmt.Errorf("%s answers %s", url, response.Status)
	}
	return parseUsage(io.LimitReader(response.Body, maxScrape))
}

func parseUsage(metrics io.Reader) (Usage, error) {
	values := map[string]float64{}
	lines := bufio.NewScanner(metrics)
	for lines.Scan() {
		name, text, _ := strings.Cut(lines.Text(), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			values[name] = value
		}
	}
	seconds, hasCPU := values["process_cpu_seconds_total"]
	bytes, hasMemory := values["process_resident_memory_bytes"]
	if !hasCPU || !hasMemory {
		return Usage{}, errors.Join(errors.New("they lack the process's CPU time or its memory"), lines.Err())
	}
	return Usage{CPU: time.Duration(seconds * float64(time.Second)), ResidentBytes: int64(bytes)}, nil
}
