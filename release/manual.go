package main

import (
	"cmp"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

// addPages adds the man pages of a command and of those under it. Each is the command's --help, typeset.
func (c contents) addPages(binary string, command []string, summary string) error {
	help, err := output(exec.Command(binary, append(slices.Clone(command), "--help")...))
	if err != nil {
		return err
	}
	name := strings.Join(append([]string{"primed"}, command...), "-")
	description, _, _ := strings.Cut(help, "\n\nUsage:\n")
	firstLine, _, _ := strings.Cut(description, "\n")

	var page strings.Builder
	fmt.Fprintf(&page, ".TH %s 1 %s primed\n.nh\n.ad l\n", strings.ToUpper(name), c.time.Format(time.DateOnly))
	fmt.Fprintf(&page, ".SH NAME\n%s \\- %s\n", roff(name), roff(cmp.Or(summary, firstLine)))
	fmt.Fprintf(&page, ".SH SYNOPSIS\n.nf\n%s\n.fi\n", roff(section(help, "Usage")))
	fmt.Fprintf(&page, ".SH DESCRIPTION\n%s\n", strings.ReplaceAll(roff(description), "\n\n", "\n.PP\n"))
	fmt.Fprintf(&page, ".SH EXAMPLES\n.nf\n%s\n.fi\n", roff(section(help, "Examples")))
	page.WriteString(".SH OPTIONS\n")
	for _, flag := range rows(section(help, "Flags")) {
		fmt.Fprintf(&page, ".TP\n\\fB%s\\fR\n%s\n", roff(flag.term), roff(flag.meaning))
	}
	page.WriteString(".SH SEE ALSO\n")
	if len(command) > 0 {
		page.WriteString(".BR primed (1)\n")
	}
	for _, below := range rows(section(help, "Available Commands")) {
		if below.term == "help" || below.term == "completion" { // cobra's own
			continue
		}
		fmt.Fprintf(&page, ".TP\n.BR %s (1)\n%s\n", roff(name+"-"+below.term), roff(below.meaning))
		if err := c.addPages(binary, append(slices.Clone(command), below.term), below.meaning); err != nil {
			return err
		}
	}
	c.pages[name+".1"] = []byte(page.String())
	return nil
}

// section returns the lines under a heading of cobra's help, without their indent.
func section(help, heading string) string {
	_, rest, _ := strings.Cut(help, "\n"+heading+":\n")
	body, _, _ := strings.Cut(rest, "\n\n")
	return strings.TrimSpace(strings.ReplaceAll(body, "\n  ", "\n"))
}

type row struct{ term, meaning string }

// rows splits a list of flags or of commands. Only one space follows the longest command.
func rows(list string) (found []row) {
	for _, match := range regexp.MustCompile(`(?m)^ *(-.*?  |\w\S* ) *(.+)$`).FindAllStringSubmatch(list, -1) {
		found = append(found, row{strings.TrimSpace(match[1]), match[2]})
	}
	return found
}

// roff escapes text so that it is shown, and can be copied, as it is.
func roff(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, ".", `\&.`).Replace(text)
}
