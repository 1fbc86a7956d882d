package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

const ratioFormat = "  %-17s %-17s %-10s %-27s %-27s %-23s %s\n"

func printContestHeading(out io.Writer) {
	fmt.Fprint(out, "\nEach peer, the best first, beside primed on the same API. Figures are medians, with the least and the most.\n",
		"A ratio is of the medians, and its range is over the rounds. A command's CPU time includes the children that it waited for.\n\n")
	fmt.Fprintf(out, ratioFormat, "figure", "peer", "API", "the peer's", "primed's", "ratio", "target")
}

// printContest gives a row for each target and peer. If judged, the best peer's row has the verdict.
func printContest(out io.Writer, c contest, w workload, results []*result, judged bool) {
	fmt.Fprintf(out, "\n%s: %s; %d runs\n", w.name, w.describe(), w.runs)
	peers := slices.DeleteFunc(slices.Clone(results), func(r *result) bool { return r.program == primed })
	for _, t := range c.targets {
		slices.SortFunc(peers, func(a, b *result) int { return cmp.Compare(median(a.values(t.figure)), median(b.values(t.figure))) })
		for rank, peer := range peers {
			own := results[slices.IndexFunc(results, func(r *result) bool { return r.program == primed && r.api == peer.api })]
			theirs, ours := peer.values(t.figure), own.values(t.figure)
			rounds := make([]float64, len(ours))
			for i := range rounds {
				rounds[i] = theirs[i] / ours[i]
			}
			ratio, verdict := median(theirs)/median(ours), ""
			if judged && rank == 0 && t.times > 0 {
				verdict = t.verdict(ratio)
			}
			unit := " " + own.samples[0][slices.IndexFunc(own.samples[0], func(f figure) bool { return f.name == t.figure })].unit
			fmt.Fprintf(out, ratioFormat, t.figure, peer.program, peer.api,
				withSpread(median(theirs), unit, theirs), withSpread(median(ours), unit, ours), withSpread(ratio, "x", rounds), verdict)
		}
	}
	fmt.Fprintf(out, "  (%s)\n", strings.TrimSpace(c.caveat))
}

func (t target) verdict(ratio float64) string {
	if ratio >= t.times {
		return fmt.Sprintf("%gx, met", t.times)
	}
	return fmt.Sprintf("%gx, MISSED", t.times)
}

func withSpread(value float64, unit string, values []float64) string {
	return rounded(value) + unit + " (" + spread(values) + ")"
}
