package ipython

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"primed/internal/proc"
	"primed/schema"
	"primed/tools"
)

const (
	maxImages     = 20
	maxImageBytes = 48 << 20
)

// A capture collects what a kernel prints and displays. What comes between cells goes with the next.
type capture struct {
	config *Config
	pipe   *os.File
	raw    syscall.RawConn

	mu         sync.Mutex // held from reading the pipe to storing the bytes, so that take misses none
	buffer     []byte
	output     *tools.Output // nil once closed
	watched    bool
	images     schema.Content
	imageBytes int
	dropped    int
}

type captured struct {
	text, savedAt string
	images        schema.Content
}

func newCapture(pipe *os.File, c *Config) *capture {
	raw, _ := pipe.SyscallConn() // it fails only for a nil file
	return &capture{config: c, pipe: pipe, raw: raw, buffer: make([]byte, 64<<10), output: tools.NewOutput(c.Spill, c.Secrets, nil)}
}

// pump reads the pipe until it ends or is closed.
func (c *capture) pump() {
	for n, watched := 1, false; n > 0; {
		err := c.raw.Read(func(fd uintptr) bool {
			c.mu.Lock()
			defer c.mu.Unlock()
			var err error
			n, err = c.read(fd)
			watched = c.watched
			return err != unix.EAGAIN //nolint:errorlint // a bare errno
		})
		if err != nil {
			return
		}
		if !watched {
			time.Sleep(time.Millisecond) // a thread that prints without end must not cost a core
		}
	}
}

// read needs mu, and does not block.
func (c *capture) read(fd uintptr) (int, error) {
	if c.output == nil {
		return 0, os.ErrClosed
	}
	n, err := unix.Read(int(fd), c.buffer)
	if n > 0 {
		_, _ = c.output.Write(c.buffer[:n])
	}
	return n, err
}

func (c *capture) addImage(data string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.images) == maxImages || c.imageBytes+len(data) > maxImageBytes {
		c.dropped++
		return
	}
	c.images, c.imageBytes = append(c.images, schema.Block{Type: schema.BlockImage, Data: data}), c.imageBytes+len(data)
}

// watch sends updates until the next take.
func (c *capture) watch(update func(schema.JSON)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watched = true
	c.output.Report(update)
}

// take returns all that was written before the call, and starts afresh.
func (c *capture) take() captured {
	return c.replace(tools.NewOutput(c.config.Spill, c.config.Secrets, nil))
}

// close is the last take.
func (c *capture) close() captured {
	defer c.pipe.Close()
	return c.replace(nil)
}

func (c *capture) replace(next *tools.Output) (taken captured) {
	c.mu.Lock()
	defer c.mu.Unlock()
	proc.Drain(c.output, c.pipe, c.buffer)
	taken.text, taken.savedAt = c.output.Finish()
	if taken.images = c.images; c.dropped > 0 {
		taken.text = tools.WithNote(taken.text, fmt.Sprintf("Only the first %d of %d images are shown.", len(c.images), len(c.images)+c.dropped))
	}
	c.output, c.watched, c.images, c.imageBytes, c.dropped = next, false, nil, 0, 0
	return taken
}
