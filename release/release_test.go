//go:build linux

package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// released is a clone of the working tree, with dist/ built: for the host under -short, and otherwise for every target.
var released struct{ origin, clone, commit string }

func TestMain(m *testing.M) {
	flag.Parse()
	scratch, err := os.MkdirTemp("", "release-test")
	if err == nil {
		defer os.RemoveAll(scratch)
		err = prepare(scratch)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

// prepare commits the working tree to a repository of its own, so the state of the checkout's does not matter, or whether it has one.
func prepare(scratch string) error {
	released.origin, released.clone = filepath.Join(scratch, "origin"), filepath.Join(scratch, "clone")
	cmd := exec.Command("sh", "-ec", `git init -q --bare "$1"
		git -C .. --git-dir="$1" --work-tree=. add -A
		git -C .. --git-dir="$1" --work-tree=. -c user.name=test -c user.email=test@example.invalid commit -qm Snapshot
		git clone -q "file://$1" "$2"
		git -C "$2" rev-parse --short=12 HEAD`, "sh", released.origin, released.clone)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	commit, err := output(cmd)
	if err != nil {
		return err
	}
	released.commit = strings.TrimSpace(commit)
	if testing.Short() {
		return release(released.clone, []string{string(host)})
	}
	return release(released.clone, nil)
}

// sh runs a script in a folder, with more variables, and returns what it wrote. A word on stderr is a failure.
func sh(t *testing.T, dir, script string, variables ...string) string {
	t.Helper()
	var warnings bytes.Buffer
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Stderr = dir, &warnings
	cmd.Env = append(append(os.Environ(), "LC_ALL=C", "CLONE="+released.clone, "ARCH="+runtime.GOARCH), variables...)
	out, err := cmd.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("%s: %v\n%s%s", script, err, out, &warnings)
	}
	return string(out)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.2000q", part, text)
		}
	}
}

func cloneAgain(t *testing.T) string {
	dir := t.TempDir()
	sh(t, dir, `git clone -q --depth 1 "file://$ORIGIN" . && git checkout -q --detach`, "ORIGIN="+released.origin)
	return dir
}

// goInstall installs as a user would, but with the flag that lets it share the release's compiled packages.
func goInstall(t *testing.T, source string) (bin string) {
	bin = t.TempDir()
	sh(t, source, "go install ./cmd/primed", "GOBIN="+bin, "CGO_ENABLED=0", "GOFLAGS=-trimpath")
	return bin
}

// doesTheMainJob runs the README's first command in an empty folder and home, with only primed on the PATH.
func doesTheMainJob(t *testing.T, bin string) {
	t.Helper()
	events := sh(t, t.TempDir(), `cp "$CLONE"/examples/{tools/sort-versions.ts,replay/sort-versions.jsonl} .
		env -i HOME="$EMPTY" PATH="$BIN" primed --mode json --quiet -e sort-versions.ts --model replay/sort-versions.jsonl "Which is newest?"`,
		"BIN="+bin, "EMPTY="+t.TempDir())
	// Only the tool puts them in this order.
	contains(t, events, "1.9.3 < 1.10.0-rc.2 < 1.10.0-rc.10 < 1.10.0", "The newest is 1.10.0.")
	if version := sh(t, bin, "./primed --version"); !strings.HasSuffix(version, "-"+released.commit+"\n") {
		t.Errorf("%q does not end in the commit %s", version, released.commit)
	}
}

// helpsTheUser checks the manual and bash's completion under a prefix such as /usr.
func helpsTheUser(t *testing.T, prefix string) {
	t.Helper()
	manual := sh(t, prefix, `for page in share/man/man1/*; do man --warnings "$(basename "${page%.1*}")"; done`,
		"MANPATH="+prefix+"/share/man", "MANWIDTH=200")
	contains(t, manual, "primed - A coding agent", `primed -p "Why does the build fail?"`, "-e, --extension path\n",
		"primed-sessions-prune - Delete sessions", `'{"sessionId": "nightly", "text": "Carry on"}'`)
	offered := sh(t, prefix, `set +eu; PATH=$PWD/bin:$PATH
		source /usr/share/bash-completion/bash_completion; source share/bash-completion/completions/primed
		compopt() { :; } # works only at a prompt
		COMP_LINE="primed sessions pru" COMP_WORDS=(primed sessions pru) COMP_CWORD=2; COMP_POINT=${#COMP_LINE}
		"$(complete -p primed | awk '{print $(NF-1)}')"; echo "${COMPREPLY[@]}"`)
	if offered != "prune\n" {
		t.Errorf("bash completes pru to %q", offered)
	}
}

// verifyUnit fails on a warning too, after which systemd-analyze exits 0.
func verifyUnit(t *testing.T, home, unit string) {
	t.Helper()
	if said := sh(t, home, `systemd-analyze --user verify "$UNIT"`, "UNIT="+unit, "HOME="+home, "XDG_RUNTIME_DIR="+t.TempDir(),
		"MANPATH="+filepath.Dir(unit)+"/../../../share/man"); said != "" {
		t.Error(said)
	}
}

func TestTheArchiveInstallsIntoAHomeFolder(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	sh(t, home, `mkdir .local && tar -xzf "$CLONE"/dist/primed_*_linux_$ARCH.tar.gz -C .local --strip-components=1 --warning=no-timestamp`)
	doesTheMainJob(t, home+"/.local/bin")
	helpsTheUser(t, home+"/.local")
	verifyUnit(t, home, home+"/.local/share/systemd/user/primed.service")
	contains(t, sh(t, home, "cat .local/share/{zsh/site-functions/_primed,fish/vendor_completions.d/primed.fish}"), "#compdef primed", "complete -c primed")
}

func TestTheDebianPackageInstalls(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	sh(t, root, `mkdir -p var/lib/dpkg/{info,updates} && touch var/lib/dpkg/status
		dpkg --root="$PWD" --log=dpkg.log --force-not-root --force-bad-path --path-include='*' -i "$CLONE"/dist/primed_*_linux_$ARCH.deb
		test -s usr/share/doc/primed/copyright -a -s usr/share/zsh/vendor-completions/_primed -a -s usr/share/man/man1/primed.1.gz`,
		"PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	doesTheMainJob(t, root+"/usr/bin")
	helpsTheUser(t, root+"/usr")
	unit := root + "/usr/lib/systemd/user/primed.service"
	sh(t, root, `grep -qx 'ExecStart=/usr/bin/primed serve' "$UNIT"; sed -i 's|=/usr/bin/|=%h/usr/bin/|' "$UNIT"`, "UNIT="+unit)
	verifyUnit(t, root, unit)
}

func TestGoInstallWorksInAClone(t *testing.T) {
	t.Parallel()
	doesTheMainJob(t, goInstall(t, cloneAgain(t)))
}

func TestChecksumsCoverEveryPackage(t *testing.T) {
	verified := sh(t, released.clone+"/dist", "sha256sum --check --strict SHA256SUMS")
	if want := sh(t, released.clone+"/dist", `printf '%s: OK\n' primed_*`); verified != want {
		t.Errorf("verified\n%swant\n%s", verified, want)
	}
}

func TestNoticesNameWhatIsLinkedAndNothingElse(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	notices := sh(t, dir, `tar -xzf "$CLONE"/dist/primed_*_linux_$ARCH.tar.gz --strip-components=1 --warning=no-timestamp; cat share/doc/primed/NOTICES`)
	contains(t, notices, "==== Go: LICENSE ====\n\nCopyright", "catwalk", "pi-ai", "ftoa/LICENSE_LUCENE")
	linked := sh(t, dir, `go version -m bin/primed | awk '$1 == "dep" {print $2, $3}' | sort`)
	if named := sh(t, dir, `sed -n 's/^==== \(.* v.*\): .*/\1/p' share/doc/primed/NOTICES | sort -u`); named != linked || linked == "" {
		t.Errorf("the notices name\n%sbut the binary has\n%s", named, linked)
	}
}

func TestAnUnknownTargetIsRefused(t *testing.T) {
	contains(t, fmt.Sprint(release(t.TempDir(), []string{"plan9/386"})), `unknown target "plan9/386"`, "linux/arm64")
}

func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("links primed again")
	}
	t.Parallel()
}

func TestAnotherCloneGivesTheSameBytes(t *testing.T) {
	slow(t)
	dir := cloneAgain(t)
	if err := release(dir, []string{string(host)}); err != nil {
		t.Fatal(err)
	}
	contains(t, sh(t, released.clone, "cat dist/SHA256SUMS"), strings.Split(sh(t, dir, "cat dist/SHA256SUMS"), "\n")...)
}

func TestTheVersionTellsATagItsCommitAndAModifiedTree(t *testing.T) {
	slow(t)
	dir := cloneAgain(t)
	sh(t, dir, "git tag v1.2.0 && echo >>README.md")
	contains(t, sh(t, goInstall(t, dir), "./primed --version"), "v1.2.0+dirty ("+released.commit+")")
}

func TestATreeWithNoRepositoryIsReleasedAsDevel(t *testing.T) {
	slow(t)
	dir := cloneAgain(t)
	sh(t, dir, "rm -rf .git")
	if err := release(dir, []string{string(host)}); err != nil {
		t.Fatal(err)
	}
	contains(t, sh(t, dir, "dpkg-deb --field dist/primed_0.0.0-devel_linux_$ARCH.deb Version"), "0.0.0~devel")
}
