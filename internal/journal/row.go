package journal

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/crc32"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"
)

// noFolder is a journal's folder before its first entry.
const noFolder = "-"

// A row is a line of the index, which says that a journal was used. Its folder is a [config.PathKey], or noFolder.
type row struct {
	time       int64
	id, folder string
}

func (r row) appendTo(out []byte) []byte {
	text := fmt.Appendf(nil, "%d %s %s", r.time, r.id, r.folder)
	return fmt.Appendf(out, "%08x %s\n", crc32.ChecksumIEEE(text), text)
}

func parseRow(line []byte) (r row, whole bool) {
	stated, text, _ := bytes.Cut(line, []byte(" "))
	if sum, err := strconv.ParseUint(string(stated), 16, 32); err != nil || uint32(sum) != crc32.ChecksumIEEE(text) {
		return r, false
	}
	stamp, rest, _ := strings.Cut(string(text), " ")
	r.time, _ = strconv.ParseInt(stamp, 10, 64)
	r.id, r.folder, whole = strings.Cut(rest, " ")
	return r, whole
}

// compare orders rows as a listing does.
func (r row) compare(other row) int {
	return cmp.Or(cmp.Compare(other.time, r.time), strings.Compare(r.id, other.id))
}

// rowsBackwards yields an index's rows, the newest first, each with whether it is whole.
func rowsBackwards(file *os.File) iter.Seq2[row, bool] {
	return func(yield func(row, bool) bool) {
		info, err := file.Stat()
		if err != nil {
			return
		}
		var rest []byte
		for end := info.Size(); end > headSize; {
			start := max(end-(32<<10), headSize)
			chunk := make([]byte, end-start)
			if _, err := file.ReadAt(chunk, start); err != nil {
				yield(row{}, false)
				return
			}
			chunk, end = append(chunk, rest...), start
			if start > headSize {
				rest, chunk, _ = bytes.Cut(chunk, []byte("\n"))
			}
			for _, line := range slices.Backward(bytes.Split(chunk, []byte("\n"))) {
				if len(line) > 0 && !yield(parseRow(line)) {
					return
				}
			}
		}
	}
}
