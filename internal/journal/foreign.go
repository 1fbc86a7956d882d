package journal

import (
	"bytes"
	"cmp"
	"io"
	"os"

	"primed/internal/config"
	"primed/schema"
)

// A File is a session file outside any store, as it was when it was opened.
type File struct {
	View
	Header schema.Header
	Info   os.FileInfo
}

// OpenFile opens a session file that pi, Prime Agent or primed wrote. It only reads the file.
func OpenFile(path string) (*File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, schema.Invalid.Errorf("open session: %s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, schema.NotFound.Errorf("open session: %w", err)
	}
	f := &File{View: View{Name: path, Close: func() { file.Close() }}}
	if err := f.load(file); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *File) load(file *os.File) error {
	start, readErr := io.ReadAll(io.LimitReader(file, 1<<20))
	info, statErr := file.Stat()
	text, decodeErr := config.DecodeText(start)
	err := cmp.Or(readErr, statErr, decodeErr)
	if err != nil {
		return schema.Storage.Errorf("open session: %w", err)
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	if f.Header, err = decodeHeader(first); err != nil {
		return schema.Invalid.Errorf("%s is not a session file: %w", f.Name, err)
	}
	f.Info, f.SectionReader = info, io.NewSectionReader(file, 0, info.Size())
	if bytes.Contains(start, first) {
		return nil
	}
	// Only UTF-8 can be read in place.
	text, err = config.ReadTextUpTo(f.Name, schema.MaxSessionFileBytes)
	f.SectionReader = io.NewSectionReader(bytes.NewReader(text), 0, int64(len(text)))
	return err
}
