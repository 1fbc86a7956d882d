package journal

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"primed/internal/config"
	"primed/schema"
)

// A Copy is the part of a session that may pass to another: its conversation
// and its extensions' entries, with nothing that could make a process act.
type Copy struct {
	// Options are those in force where the copy ends. A file from elsewhere has none.
	Options schema.SessionOptions
	records []record
}

// Fork copies a journal up to a seq.
func Fork(store Store, id string, through int64) (*Copy, error) {
	view, err := store.View(id)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	c, err := readCopy(view, through)
	if err != nil {
		return nil, err
	}
	for _, r := range c.records {
		if r.Kind() == schema.EntryOptions {
			c.Options = schema.SessionOptions{}
			if err := schema.Unmarshal(r.Data, &c.Options); err != nil {
				return nil, view.damage(r.line, err)
			}
		}
	}
	return c, nil
}

// Import copies a session file that pi, Prime Agent or primed wrote. It only reads the file.
func Import(path string) (*Copy, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, schema.Invalid.Errorf("open session: %s is not a file", path)
	}
	text, err := config.ReadText(path)
	if err != nil {
		return nil, schema.NotFound.Errorf("open session: %w", err)
	}
	c, err := readCopy(View{SectionReader: io.NewSectionReader(bytes.NewReader(text), 0, int64(len(text))), Name: path}, -1)
	if errors.Is(err, errNoHeader) {
		return nil, schema.Invalid.Errorf("%s is not a session file: %w", path, errNoHeader)
	}
	return c, err
}

func readCopy(view View, through int64) (*Copy, error) {
	c := &Copy{}
	found, err := view.scan(0, func(r record) bool {
		if through >= 0 && r.Seq > through {
			return false
		}
		r.line.text = bytes.Clone(r.line.text)
		c.records = append(c.records, r)
		return true
	})
	if err == nil && found.header.Type == "" {
		err = schema.Storage.Errorf("%s: %w", view.Name, errNoHeader)
	}
	if found.header.Version < 2 {
		c.link()
	}
	return c, err
}

// link gives the entries of a version 1 file, which is a plain list, their ids.
func (c *Copy) link() {
	var parent *string
	for _, r := range c.records {
		if r.ID == "" {
			r.ID, r.ParentID = newEntryID(), parent
		}
		parent = &r.ID
	}
	for _, r := range c.records {
		// The index counts the header.
		if at := gjson.GetBytes(r.line.text, "firstKeptEntryIndex").Int(); r.Type == schema.EntryCompaction && at > 0 && at <= int64(len(c.records)) {
			r.FirstKeptEntryID = c.records[at-1].ID
		}
	}
}

// Adopt starts a new journal with a copy, and returns its entries. They are written with the next entry.
func (l *Log) Adopt(c *Copy) []*schema.Entry {
	all := make([]*schema.Entry, len(c.records))
	for i, r := range c.records {
		all[i] = r.Entry
	}
	onBranch := map[*schema.Entry]bool{}
	for _, e := range Branch(all) {
		onBranch[e] = true
	}
	var kept []*schema.Entry
	var leaf *string
	standIn := map[string]*string{} // for each entry left out, its nearest ancestor that is kept
	for _, r := range c.records {
		if r.ParentID != nil {
			if ancestor, ok := standIn[*r.ParentID]; ok {
				r.ParentID = ancestor
			}
		}
		if strings.HasPrefix(r.Kind(), schema.OwnPrefix) {
			standIn[r.ID] = r.ParentID
			continue
		}
		r.Seq, r.RunID, r.OffBranch = l.seq+1, "", !onBranch[r.Entry]
		l.held = append(rewrite(l.held, r), '\n')
		l.advance(r.Entry)
		if !r.OffBranch {
			leaf = l.leaf
		}
		kept = append(kept, r.Entry)
	}
	l.leaf = leaf
	return kept
}

// rewrite appends a record's line with its present head, and every other member as it was.
func rewrite(out []byte, r record) []byte {
	head := schema.MustMarshal(struct {
		schema.EntryHead
		FirstKept string `json:"firstKeptEntryId,omitzero"`
	}{r.EntryHead, r.FirstKeptEntryID})
	out = append(out, head[:len(head)-1]...)
	gjson.ParseBytes(r.line.text).ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "type", "id", "parentId", "timestamp", "seq", "runId", "offBranch", "customType", "firstKeptEntryId", "promptSeq":
		default:
			out = append(append(append(append(out, ','), name.Raw...), ':'), value.Raw...)
		}
		return true
	})
	return append(out, '}')
}
