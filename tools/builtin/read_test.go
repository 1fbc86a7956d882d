package builtin_test

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"primed/tools"
)

func TestReadPagesFromLineOne(t *testing.T) {
	d := newDesk(t)
	d.put("f", "ant\nbee\ncat\ndog")
	for want, a := range map[string]args{
		"ant\nbee\ncat\ndog": {"path": "f", "offset": nil, "limit": 1e30},
		"cat\ndog":           {"path": d.path("f"), "offset": 3, "limit": 2},
		"bee\ncat\n\n[Lines 2-3 of 4. Continue with offset=4.]": {"path": "f", "offset": 2, "limit": 2},
	} {
		if got := d.ok("read", a); got != want {
			t.Errorf("%v: %q", a, got)
		}
	}
	d.fails("read", args{"path": "f", "offset": 5}, "past the end", "4 lines")
}

func TestATextThatBeginsLikeAGIFIsText(t *testing.T) {
	d := newDesk(t)
	d.put("formats", "GIF89a added animation")
	if got := d.ok("read", args{"path": "formats"}); got != "GIF89a added animation" {
		t.Error(got)
	}
}

func TestFollowingTheNotesReadsEveryLineOnce(t *testing.T) {
	d := newDesk(t)
	note := regexp.MustCompile(`\n\[Lines \d+-\d+ of (\d+)\. Continue with offset=(\d+)\.\]$`)
	rapid.Check(t, func(t *rapid.T) {
		var file, seen strings.Builder
		for i, width := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 5, 4090, 15_000}), 1, 14).Draw(t, "widths") {
			fmt.Fprintf(&file, "%d%s\n", i, strings.Repeat("ш", width))
		}
		d.put("f", file.String())
		limit := rapid.IntRange(1, 20).Draw(t, "limit")
		for offset := 1; offset > 0; {
			page := d.ok("read", args{"path": "f", "offset": offset, "limit": limit})
			offset = 0
			if m := note.FindStringSubmatch(page[max(0, len(page)-80):]); m != nil {
				offset, _ = strconv.Atoi(m[2])
				page = strings.TrimSuffix(page, m[0])
				if m[1] != strconv.Itoa(tools.CountLines(file.String())) {
					t.Fatalf("wrong total in %q", m[0])
				}
			}
			seen.WriteString(page)
		}
		if seen.String() != file.String() {
			t.Fatalf("read %d bytes of %d", seen.Len(), file.Len())
		}
	})
}

func TestReadCutsAHugeLineAndGoesOnAfterIt(t *testing.T) {
	d := newDesk(t)
	for _, filler := range []string{"語", "\xe6a"} {
		d.put("f", strings.Repeat(filler, 400_000)+"\nnext\n")
		text := d.ok("read", args{"path": "f"})
		d.says(text, "Line 1 is cut", "offset=2")
		if len(text) > tools.MaxBytes+300 || !utf8.ValidString(text) || d.ok("read", args{"path": "f", "offset": 2}) != "next\n" {
			t.Errorf("%d bytes", len(text))
		}
	}
}

func TestReadObeysAByteOrderMark(t *testing.T) {
	d := newDesk(t)
	for _, encoding := range encodings() {
		d.put("f", encoding("\uFEFFone\nżółw 🐢\n"))
		if got := d.ok("read", args{"path": "f"}); got != "one\nżółw 🐢\n" {
			t.Errorf("%q", got)
		}
	}
}

func TestReadKnowsAFileByItsBytes(t *testing.T) {
	d := newDesk(t)
	var photo bytes.Buffer
	d.must(jpeg.Encode(&photo, image.NewGray(image.Rect(0, 0, 8, 8)), nil))
	d.put("photo.txt", photo.String())
	if content := d.call("read", args{"path": "photo.txt"}).Content; len(content) != 2 || content[1].MimeType != "image/jpeg" {
		t.Errorf("%+v", content)
	}
	for content, want := range map[string]string{"plain words": "plain words", "\x7fELF\x00\x01": "binary file", "": "empty"} {
		d.put("logo.gif", content)
		d.says(d.ok("read", args{"path": "logo.gif"}), want)
	}
}

func TestFileToolsRefuseWhatIsNotAFile(t *testing.T) {
	d := newDesk(t)
	d.must(syscall.Mkfifo(d.path("queue"), 0o600))
	for path, want := range map[string]string{"queue": "named pipe", ".": "folder"} {
		d.fails("read", args{"path": path}, want)
		d.fails("write", args{"path": path, "content": "x"}, want)
		d.fails("edit", change(path, "a", "b"), want)
	}
	d.fails("read", args{"path": "/dev/zero"}, "device")
	d.fails("read", args{"path": "gone"}, "gone: no such file")
}
