package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/tidwall/gjson"

	"primed/schema"
)

// maxStray is how much is kept of a response that turns out not to be an event stream.
const maxStray = 4096

// Read passes a stream of server-sent events to a decoder, until the last
// event or the end of the input. It calls alive for each event, but not for
// comments. The error is a [*Failure], or else that of the input.
func (r *Reply) Read(stream io.Reader, decoder Decoder, alive func()) error {
	r.batch.stream = stream
	defer r.batch.end()
	events := newEventReader(&r.batch)
	labelled, _ := decoder.(Labelled)
	var heading heading
	seen := false
	for events.next() {
		seen = true
		alive()
		data := bytes.TrimSpace(events.data)
		if string(data) == "[DONE]" {
			return checkComplete(decoder)
		}
		if !bytes.HasPrefix(data, []byte("{")) {
			continue
		}
		data, repeated := heading.cut(data)
		if !IsJSON(data) {
			return &Failure{Message: "the stream has an event that is not valid JSON", Transient: true}
		}
		event := gjson.ParseBytes(data)
		if !repeated && labelled != nil {
			heading = headingOf(event, labelled)
		}
		last, err := decoder.Event(event)
		r.floorUsage()
		if r.Full() {
			return tooLong()
		}
		if last || err != nil {
			return err
		}
	}
	switch err := events.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong), len(events.data) > schema.MaxMessageBytes:
		return tooLong()
	case decoder.Complete():
		return nil
	case gjson.GetBytes(events.stray, "error").Type != gjson.Null: // Gemini sends one as bare JSON, also after events
		return EventFailure(gjson.ParseBytes(events.stray))
	case err != nil:
		return err
	case seen || len(events.stray) == 0:
		return checkComplete(decoder)
	}
	return &Failure{Message: "the answer is not an event stream: " + excerpt(string(events.stray)), Remedy: checkAddress}
}

func checkComplete(decoder Decoder) error {
	if decoder.Complete() {
		return nil
	}
	return &Failure{Message: "the stream ended before the reply did", Transient: true}
}

func tooLong() error {
	return &Failure{Message: fmt.Sprintf("the reply is larger than %d MiB", schema.MaxMessageBytes>>20)}
}

// An eventReader reads the data of server-sent events, in time linear in their
// size however they are split into packets.
type eventReader struct {
	lines *bufio.Scanner
	data  []byte // of the current event
	stray []byte // the first lines that are no part of an event

	searched int  // bytes of the pending line that are known to hold no line end
	afterCR  bool // a line feed that comes next belongs to the last line
}

func newEventReader(stream io.Reader) *eventReader {
	e := &eventReader{lines: bufio.NewScanner(stream)}
	e.lines.Buffer(nil, schema.MaxMessageBytes)
	e.lines.Split(e.splitLine)
	return e
}

// next advances to an event that has data. The last one needs no blank line after it.
func (e *eventReader) next() bool {
	e.data = e.data[:0]
	for len(e.data) <= schema.MaxMessageBytes && e.lines.Scan() {
		line := bytes.TrimPrefix(e.lines.Bytes(), []byte("\uFEFF"))
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch string(field) {
		case "data":
			e.data = append(append(e.data, value...), '\n')
		case "":
			if len(line) == 0 && len(e.data) > 0 {
				return true
			}
		case "event", "id", "retry":
		default:
			e.stray = append(e.stray, line[:min(len(line), maxStray-len(e.stray))]...)
		}
	}
	return len(e.data) > 0 && len(e.data) <= schema.MaxMessageBytes && e.lines.Err() == nil
}

// splitLine ends a line at LF, CRLF or CR.
func (e *eventReader) splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	start := 0
	if e.afterCR && len(data) > 0 && data[0] == '\n' {
		start = 1
	}
	from := max(start, e.searched)
	end := len(data)
	if at := bytes.IndexByte(data[from:], '\n'); at >= 0 {
		end = from + at
	}
	if at := bytes.IndexByte(data[from:end], '\r'); at >= 0 {
		end = from + at
	}
	switch {
	case end < len(data):
		e.searched, e.afterCR = 0, data[end] == '\r'
		return end + 1, data[start:end], nil
	case atEOF && end > 0:
		e.searched = 0
		return end, data[start:], nil
	}
	e.searched = end
	return 0, nil, nil
}
