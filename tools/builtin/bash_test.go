package builtin_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"primed/schema"
	"primed/tools"
)

func sh(command string) args { return args{"command": command} }

func TestBashJoinsItsStreamsAndReportsAFailure(t *testing.T) {
	d := newDesk(t)
	result := d.call("bash", sh(`echo out; printf 'e\376r' >&2; exit 42`))
	if !result.IsError || result.Content.Text() != "out\ne\uFFFDr\n\n[The command exited with code 42.]" || string(result.Details) != `{"exitCode":42}` {
		t.Errorf("%+v", result)
	}
	d.says(d.ok("bash", sh("true")), "(no output)")
}

func TestBashSeesOnlyTheSessionsEnvironment(t *testing.T) {
	t.Setenv("OF_THE_DAEMON", "leaked")
	d := newDesk(t)
	d.Env["OF_THE_SESSION"], d.ShellPrefix = "given", "OF_THE_PREFIX=set # ends in a comment"
	d.put("here", "")
	if got := d.ok("bash", sh(`echo "$OF_THE_DAEMON,$OF_THE_SESSION,$OF_THE_PREFIX" *`)); got != ",given,set here\n" {
		t.Error(got)
	}
}

func TestTheShellIsFoundOnTheSessionsPath(t *testing.T) {
	d := newDesk(t)
	d.must(os.Symlink("/bin/sh", d.path("myshell")))
	d.Shell = "myshell"
	d.fails("bash", sh("true"), "myshell", "shellPath")
	d.Env["PATH"] = d.Cwd
	d.says(d.ok("bash", sh("echo $0")), "myshell")
}

func TestBashNamesWhatKeepsItFromStarting(t *testing.T) {
	d := newDesk(t)
	d.fails("bash", sh("echo \x00"), "NUL")
	d.fails("bash", args{"command": "true", "timeout": -1}, "timeout")
	d.must(os.Remove(d.Cwd))
	d.fails("bash", sh("true"), "working folder")
}

func TestBashStopsAtItsTimeout(t *testing.T) {
	d := newDesk(t)
	d.fails("bash", args{"command": "sleep 100", "timeout": 0.05}, "timed out after 0.05 s")
	d.ok("bash", args{"command": "true", "timeout": 1e300})
}

func TestBashStreamsAndAnAbortReturnsTheOutputSoFar(t *testing.T) {
	d := newDesk(t)
	ctx, abort := context.WithCancel(d.ctx)
	defer abort()
	d.ctx, d.update = ctx, func(update schema.JSON) {
		if len(update) > 10_000 {
			t.Errorf("an update of %d bytes", len(update))
		}
		if strings.HasSuffix(gjson.GetBytes(update, "content.0.text").Str, "halfway\n") {
			abort()
		}
	}
	d.fails("bash", args{"command": "seq 50000; echo halfway; sleep 100", "timeout": 30}, "50000\nhalfway", "aborted")
}

func TestBashKeepsTheTailAndSpillsTheWhole(t *testing.T) {
	d := newDesk(t)
	for command, ending := range map[string]string{
		"seq 2001":                          "2001\n\n[Cut: this is the last 8.7 KB of 8.7 KB, 2000 of 2001 lines",
		"seq 300000":                        "300000\n\n[Cut",
		"yes 語 | head -90000 | tr -d '\\n'": "語\n\n[Cut: this is the last 50.0 KB of 263.7 KB, 1 of 1 lines",
	} {
		result := d.call("bash", sh("{ "+command+"; } 2>/dev/null | tee whole"))
		text, path := result.Content.Text(), gjson.GetBytes(result.Details, "fullOutputPath").Str
		d.says(text, ending, path)
		saved, err := os.ReadFile(path)
		d.must(err)
		d.holds("whole", string(saved))
		if len(text) > tools.MaxBytes+400 || strings.Contains(text, "\uFFFD") {
			t.Errorf("%s: %d bytes, from %.20q", command, len(text), text)
		}
	}
}
