package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"primed/internal/export"
	"primed/internal/journal"
	"primed/internal/model/catalog"
	"primed/schema"
)

func newExport() *cobra.Command {
	var f placeFlags
	var output, named string
	var store storeFlag
	cmd := &cobra.Command{
		Use:     "export ID|PATH [-o FILE]",
		Short:   "Write a session's transcript as one HTML page, or as Markdown",
		Example: "  primed export nightly -o nightly.html\n  primed export ./recording.jsonl --format md",
		Args:    takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			format, err := exportFormat(named, output)
			if err != nil {
				return err
			}
			at, err := f.place()
			if err != nil {
				return err
			}
			session, err := openExport(at, store, args[0])
			if err != nil {
				return err
			}
			defer session.Close()
			// This makes the keys in models.json secrets. A fault in that file is no reason to withhold a transcript.
			_, _ = catalog.Load(string(at.agentDir), at.env, at.secrets)
			write := func(ctx context.Context, to io.Writer) error { return session.Write(ctx, to, format, at.secrets) }
			if output == "" || output == "-" {
				return exportTo("/dev/stdout", session, write)
			}
			return exportTo(at.env.Abs(at.cwd, output), session, write)
		},
	}
	f.registerAgentDir(cmd.Flags())
	store.register(cmd.Flags())
	cmd.Flags().VarP((*pathFlag)(&output), "output", "o", "the `file` to write (default stdout)")
	cmd.Flags().StringVar(&named, "format", "", "the `format`, html or md (default: by the file's extension, or html)")
	return cmd
}

func exportFormat(named, output string) (export.Format, error) {
	switch strings.ToLower(cmp.Or(named, strings.TrimPrefix(filepath.Ext(output), "."))) {
	case "", "html", "htm":
		return export.HTML, nil
	case "md", "markdown":
		return export.Markdown, nil
	}
	if named != "" {
		return "", schema.Invalid.Errorf("--format must be html or md, not %q", named)
	}
	return "", schema.Invalid.Errorf("%s ends in neither .html nor .md; rename it, or give --format html or --format md", output)
}

func openExport(at place, named storeFlag, given string) (*export.Session, error) {
	id, path, err := idOrPath(at, "export", given)
	if err != nil {
		return nil, err
	}
	if path != "" {
		return export.Open(path)
	}
	store, closeStore, err := named.open(at)
	if err != nil {
		return nil, err
	}
	defer closeStore()
	files, ok := store.(*journal.Files)
	if !ok {
		return openDownloaded(store, id)
	}
	if _, err := os.Stat(files.Path(id)); !errors.Is(err, fs.ErrNotExist) {
		return export.Open(files.Path(id))
	}
	return nil, journal.NotFound(id)
}

// openDownloaded opens a private copy of a session, as an export reads it several times. The copy is gone once it is closed.
func openDownloaded(store journal.Store, id string) (*export.Session, error) {
	view, err := store.View(id)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	file, err := os.CreateTemp("", id+"-*.jsonl")
	if err != nil {
		return nil, fmt.Errorf("copy session %s: %w", id, err)
	}
	defer os.Remove(file.Name())
	_, err = io.Copy(file, view)
	if err = cmp.Or(err, file.Close()); err != nil {
		return nil, fmt.Errorf("copy session %s: %w", id, err)
	}
	return export.Open(file.Name())
}

type writeExport func(context.Context, io.Writer) error

// exportTo replaces a file in one step. Stdout, a pipe or a device is written as it is.
func exportTo(path string, session *export.Session, write writeExport) error {
	old, err := os.Stat(path)
	stdout, stdoutErr := os.Stdout.Stat()
	if path == "/dev/stdout" {
		old, err = stdout, stdoutErr
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = replaceExport(path, nil, write)
	case err != nil:
	case session.Is(old):
		return schema.Invalid.Errorf("%s is the session itself; choose another file with -o", path)
	case os.SameFile(old, stdout):
		err = write(context.Background(), os.Stdout)
	default:
		err = overwriteExport(path, old, write)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && schema.KindOf(err) == "" {
		return fmt.Errorf("write %s: %w", path, failed.Err) // not the temporary file's name
	}
	return err
}

func overwriteExport(path string, old fs.FileInfo, write writeExport) error {
	// Opening for writing honours a read-only file, which a rename would not.
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if !old.Mode().IsRegular() {
		return write(context.Background(), file)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return replaceExport(path, old, write)
}

// replaceExport leaves nothing behind if it fails or is interrupted. The old file, if any, passes on its permissions.
func replaceExport(path string, old fs.FileInfo, write writeExport) error {
	ctx := untilSignal(exitAtOnce)
	file, err := os.OpenFile(filepath.Join(filepath.Dir(path), ".primed-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if old != nil {
		_ = file.Chmod(old.Mode().Perm()) // some file systems have none
	}
	if err := cmp.Or(write(ctx, file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
