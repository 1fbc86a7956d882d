package builtin_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestWriteMakesFoldersAndSavesTheExactContent(t *testing.T) {
	d := newDesk(t)
	d.Env["HOME"] = d.Cwd
	for _, content := range []string{"null\r\n", ""} {
		d.ok("write", args{"path": "~/a/b/" + strings.Repeat("n", 255), "content": content})
		d.holds("a/b/"+strings.Repeat("n", 255), content)
	}
}

func TestANullDestroysNothing(t *testing.T) {
	d := newDesk(t)
	d.put("f", "precious")
	d.fails("write", args{"path": "f", "content": nil}, "content")
	d.fails("edit", args{"path": "f", "edits": []args{{"oldText": "precious", "newText": nil}}}, "newText")
	d.fails("edit", args{"path": "f", "edits": `[{"oldText":"precious","newText":null}]`}, "newText")
	d.fails("edit", args{"path": "f", "oldText": "precious"}, "newText")
	d.holds("f", "precious")
}

func TestWriteGoesThroughSymbolicLinksEvenToAMissingFile(t *testing.T) {
	d := newDesk(t)
	d.must(os.Symlink("second", d.path("first")))
	d.must(os.Symlink("sub/target", d.path("second")))
	for _, content := range []string{"made", "replaced"} {
		d.ok("write", args{"path": "first", "content": content})
		d.holds("sub/target", content)
	}
	d.must(os.Symlink("loop", d.path("loop")))
	d.fails("write", args{"path": "loop", "content": "x"}, "links")
}

func TestWriteKeepsHardLinks(t *testing.T) {
	d := newDesk(t)
	d.put("f", "middling")
	d.must(os.Link(d.path("f"), d.path("g")))
	for _, content := range []string{"rather longer than before", "short", ""} {
		d.ok("write", args{"path": "f", "content": content})
		d.holds("g", content)
	}
}

func TestWriteKeepsTheModeAndAttributes(t *testing.T) {
	d := newDesk(t)
	d.put("f", "before")
	d.must(os.Chmod(d.path("f"), 0o713))
	supported := unix.Setxattr(d.path("f"), "user.colour", []byte("red"), 0) == nil
	d.ok("write", args{"path": "f", "content": "after"})
	info, _ := os.Stat(d.path("f"))
	value := make([]byte, 3)
	_, _ = unix.Getxattr(d.path("f"), "user.colour", value)
	if info.Mode() != 0o713 || supported && string(value) != "red" {
		t.Errorf("mode %v, attribute %q", info.Mode(), value)
	}
}

func TestTheOldContentSurvivesAFailedWrite(t *testing.T) {
	// The limit on file size holds for a whole process, so this test gets one to itself.
	if os.Getenv("BUILTIN_TEST_ALONE") == "" {
		alone := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		alone.Env = append(os.Environ(), "BUILTIN_TEST_ALONE=1")
		if out, err := alone.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, out)
		}
		return
	}
	d := newDesk(t)
	files := map[string]string{"single": "old", "linked": "old", "large": strings.Repeat("old", 200_000)}
	for name, content := range files {
		d.put(name, content)
	}
	d.must(os.Link(d.path("linked"), d.path("linked2")))
	d.must(os.Link(d.path("large"), d.path("large2")))
	d.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 100_000, Max: 100_000}))
	for name, content := range files {
		d.fails("write", args{"path": name, "content": strings.Repeat("n", 200_000)}, "too large")
		d.holds(name, content)
	}
	if entries, _ := os.ReadDir(d.Cwd); len(entries) != 5 {
		t.Errorf("left behind: %v", entries)
	}
}

func TestWriteGoesByTheFilesPermissionsAndNotTheFolders(t *testing.T) {
	if os.Getuid() == 0 {
		t.Skip("permissions do not bind root")
	}
	d := newDesk(t)
	d.put("guarded", "old")
	d.put("open", "old")
	d.must(os.Chmod(d.path("guarded"), 0o444))
	d.fails("write", args{"path": "guarded", "content": "new"}, "permission denied")
	d.holds("guarded", "old")

	d.must(os.Chmod(d.Cwd, 0o555))
	defer func() { d.must(os.Chmod(d.Cwd, 0o755)) }()
	d.ok("write", args{"path": "open", "content": "new"})
	d.holds("open", "new")
}
