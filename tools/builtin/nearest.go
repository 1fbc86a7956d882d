package builtin

import (
	"strings"

	"primed/tools"
)

// nearest returns the run of lines that is most like wanted, by the share of
// three-byte sequences that they have in common, or "" if none is much like it.
func nearest(text, wanted string) (line int, similar string) {
	type tally struct{ start, shared, all int }
	known, total := new(trigrams), 0
	for line := range strings.Lines(wanted) {
		for line = strings.TrimSpace(line); len(line) >= 3; line = line[1:] {
			known.add(line)
			total++
		}
	}
	window := make([]tally, tools.CountLines(wanted))
	var sum tally
	best, count, end := 0.25, 0, 0
	for line := range strings.Lines(text) {
		now := tally{start: end}
		end += len(line)
		for line = strings.TrimSpace(line); len(line) >= 3; line = line[1:] {
			now.all, now.shared = now.all+1, now.shared+known.count(line)
		}
		oldest := &window[count%len(window)]
		sum.shared, sum.all = sum.shared+now.shared-oldest.shared, sum.all+now.all-oldest.all
		*oldest = now
		count++
		if score := 2 * float64(min(sum.shared, total)) / float64(1+sum.all+total); score > best {
			sum.start = window[count%len(window)].start
			best, similar = score, text[sum.start:end]
		}
	}
	return lineOf(text, sum.start), similar
}

// trigrams has a bit for each sequence of three bytes.
type trigrams [1 << 24 / 8]byte

func trigramAt(text string) int { return int(text[2])<<16 | int(text[1])<<8 | int(text[0]) }

func (t *trigrams) add(text string) { t[trigramAt(text)/8] |= 1 << (trigramAt(text) % 8) }

// count returns 1 if the set has the sequence that text begins with, and otherwise 0.
func (t *trigrams) count(text string) int { return int(t[trigramAt(text)/8]>>(trigramAt(text)%8)) & 1 }
