package builtin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// openRegular opens a regular file. It refuses anything else unopened, as
// opening a FIFO blocks and opening a device can act on it.
func openRegular(path string, flag int) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	switch mode := info.Mode(); {
	case mode.IsDir():
		return nil, nil, errors.New("it is a folder, not a file")
	case mode&fs.ModeNamedPipe != 0:
		return nil, nil, errors.New("it is a named pipe (FIFO), not a regular file")
	case !mode.IsRegular():
		return nil, nil, errors.New("it is a device or socket, not a regular file")
	}
	file, err := os.OpenFile(path, flag|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	return file, info, err
}

// maxLinks is how many symbolic links Linux follows.
const maxLinks = 40

// realPath resolves the symbolic links in an absolute path, whose end need not exist.
func realPath(path string) (string, error) {
	missing := ""
	for links := 0; links <= maxLinks; {
		resolved, err := filepath.EvalSymlinks(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return filepath.Join(resolved, missing), err
		}
		target, err := os.Readlink(path)
		if err != nil {
			path, missing = filepath.Dir(path), filepath.Join(filepath.Base(path), missing)
			continue
		}
		if !filepath.IsAbs(target) {
			dir, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				return "", err
			}
			target = filepath.Join(dir, target)
		}
		path = target
		links++
	}
	return "", syscall.ELOOP
}

// failure names the operation and the file once, whichever system call failed.
func failure(operation, path string, err error) error {
	if cause, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapped one has context that must stay
		err = cause.Err
	}
	return fmt.Errorf("%s %s: %w", operation, path, err)
}

// counted writes a number with its noun.
func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
