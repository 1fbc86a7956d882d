package columns

import (
	"slices"
	"strconv"
	"strings"
)

const (
	bold, dim, underline, struck = 1, 2, 4, 9
	// maxStyleBytes bounds the sequences that are followed, since what they set is repeated on every line.
	maxStyleBytes = 100
)

// A style is what the escape sequences so far have set.
type style struct {
	// attributes are indexed by the SGR parameters that set them.
	attributes             [10]bool
	foreground, background string
}

// follow applies the sequences in text.
func (s *style) follow(text string) {
	if !strings.Contains(text, "\x1b") {
		return
	}
	for _, c := range cells(text) {
		if body, ok := strings.CutPrefix(c.text, "\x1b["); ok && strings.HasSuffix(body, "m") && len(body) <= maxStyleBytes {
			for rest := strings.Split(body[:len(body)-1], ";"); len(rest) > 0; {
				rest = s.apply(rest)
			}
		}
	}
}

// apply takes one setting from the parameters, and returns the others.
func (s *style) apply(parameters []string) []string {
	taken := 1
	if len(parameters) > 1 && (parameters[0] == "38" || parameters[0] == "48") {
		taken = 3 // a palette's index
		if parameters[1] == "2" {
			taken = 5 // red, green and blue
		}
		taken = min(taken, len(parameters))
	}
	setting := strings.Join(parameters[:taken], ";")
	switch code, err := strconv.Atoi("0" + parameters[0]); {
	case err != nil:
	case code == 0:
		*s = style{}
	case code < len(s.attributes):
		s.attributes[code] = true
	case code == 22:
		s.attributes[bold], s.attributes[dim] = false, false
	case code/10 == 2:
		s.attributes[code%10] = false
	case code == 39:
		s.foreground = ""
	case code == 49:
		s.background = ""
	case code/10 == 3 || code/10 == 9:
		s.foreground = setting
	case code/10 == 4 || code/10 == 10:
		s.background = setting
	}
	return parameters[taken:]
}

// opening returns what sets the style on a new line.
func (s *style) opening() string {
	if *s == (style{}) {
		return ""
	}
	var settings []string
	for code, set := range s.attributes {
		if set {
			settings = append(settings, strconv.Itoa(code))
		}
	}
	settings = slices.DeleteFunc(append(settings, s.foreground, s.background), func(setting string) bool { return setting == "" })
	return "\x1b[" + strings.Join(settings, ";") + "m"
}

// closing returns what ends the attributes that would show in a line's padding.
func (s *style) closing() (text string) {
	if s.attributes[underline] {
		text = "\x1b[24m"
	}
	if s.attributes[struck] {
		text += "\x1b[29m"
	}
	return text
}
