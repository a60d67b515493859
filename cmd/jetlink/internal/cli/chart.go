package cli

import (
	"fmt"
	"strconv"
	"strings"
)

// chartWidth is the length of the longest bar, in characters.
const chartWidth = 36

// chart is a titled list of horizontal bars.
type chart struct {
	title string
	bars  []bar
}

type bar struct {
	label string
	value int64
}

// printChart writes a chart after an empty line.
func (a *app) printChart(c chart) {
	var highest int64
	for _, b := range c.bars {
		highest = max(highest, b.value)
	}
	rows := make([][]string, len(c.bars))
	for i, b := range c.bars {
		rows[i] = []string{"  " + b.label, fmt.Sprintf("%*d", len(strconv.FormatInt(highest, 10)), b.value), blocks(b.value, highest)}
	}
	a.printf("\n%s", safe(c.title))
	a.table(rows)
}

// blocks draws a value to an eighth of a character. Any but zero is visible.
func blocks(value, highest int64) string {
	if value <= 0 {
		return ""
	}
	eighths := max(1, int(float64(value)/float64(highest)*chartWidth*8))
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}
