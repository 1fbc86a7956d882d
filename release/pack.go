package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/deb"
	"github.com/goreleaser/nfpm/v2/files"
)

func modeOf(name string) fs.FileMode {
	if path.Dir(name) == "bin" {
		return 0o755
	}
	return 0o644
}

// gzipped records no name and no time.
func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data) // a buffer takes everything
	_ = w.Close()
	return out.Bytes()
}

// archive returns a .tar.gz of one folder, laid out like ~/.local.
func archive(folder string, c contents) ([]byte, error) {
	tree := map[string][]byte{
		"bin/primed":                                  c.binary,
		"share/doc/primed/NOTICES":                    c.notices,
		"share/bash-completion/completions/primed":    c.completions["bash"],
		"share/fish/vendor_completions.d/primed.fish": c.completions["fish"],
		"share/zsh/site-functions/_primed":            c.completions["zsh"],
		"share/systemd/user/primed.service":           c.unit,
	}
	for name, page := range c.pages {
		tree["share/man/man1/"+name] = page
	}
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(tree)) {
		header := tar.Header{Name: path.Join(folder, name), Mode: int64(modeOf(name)), Size: int64(len(tree[name])), ModTime: c.time}
		if err := w.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := w.Write(tree[name]); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return gzipped(out.Bytes()), err
}

// debian returns a .deb. nFPM reads its files from disk, so they pass through scratch.
func debian(arch string, c contents, scratch string) ([]byte, error) {
	tree := map[string][]byte{
		"bin/primed":                                  c.binary,
		"share/doc/primed/copyright":                  c.notices,
		"share/bash-completion/completions/primed":    c.completions["bash"],
		"share/fish/vendor_completions.d/primed.fish": c.completions["fish"],
		"share/zsh/vendor-completions/_primed":        c.completions["zsh"],
		"lib/systemd/user/primed.service":             bytes.ReplaceAll(c.unit, []byte("%h/.local/bin/"), []byte("/usr/bin/")),
	}
	for name, page := range c.pages {
		tree["share/man/man1/"+name+".gz"] = gzipped(page)
	}
	info := nfpm.WithDefaults(&nfpm.Info{
		Name: "primed", Arch: arch, Section: "devel", Priority: "optional", Maintainer: "primed maintainers", MTime: c.time,
		// To dpkg, what follows a tilde is a prerelease, and what follows a hyphen is the packager's revision.
		Version: strings.ReplaceAll(strings.Replace(c.version, "-", "~", 1), "-", "."), VersionSchema: "none",
		Description: "coding agent for scripts, editors and CI\n" +
			"One static binary that runs model sessions from the command line, over\n" +
			"JSON-RPC or as a daemon, with tools written in TypeScript.",
		Overridables: nfpm.Overridables{Recommends: []string{"ca-certificates"}},
	})
	for name, data := range tree {
		source := filepath.Join(scratch, strings.ReplaceAll(name, "/", "_"))
		if err := os.WriteFile(source, data, 0o600); err != nil {
			return nil, err
		}
		info.Contents = append(info.Contents, &files.Content{
			Source: source, Destination: "/usr/" + name, FileInfo: &files.ContentFileInfo{Mode: modeOf(name), MTime: c.time},
		})
	}
	info.DisableGlobbing = true
	var out bytes.Buffer
	err := deb.Default.Package(info, &out)
	return out.Bytes(), err
}
