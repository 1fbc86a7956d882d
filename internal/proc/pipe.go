package proc

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// maxPipeBytes is the most that an unprivileged process can make a pipe hold.
const maxPipeBytes = 1 << 20

// copyOutput copies until the pipe's end or its deadline, and reports whether it is still open.
func copyOutput(to io.Writer, pipe *os.File) (open bool) {
	buffer := make([]byte, 4<<10)
	for {
		n, err := pipe.Read(buffer)
		if n > 0 {
			_, _ = to.Write(buffer[:n])
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			Drain(to, pipe, buffer) // on a busy machine the deadline can pass with the shell's last words still in the pipe
			return true
		} else if err != nil {
			return false
		}
		if n == len(buffer) && n < 64<<10 {
			buffer = make([]byte, 64<<10)
		}
	}
}

// Drain copies what a pipe holds now. It does not wait, also not for another reader, and ends however fast the pipe is filled.
func Drain(to io.Writer, pipe *os.File, buffer []byte) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) { // it fails only once the pipe is closed
		for left := maxPipeBytes; left > 0; {
			n, _ := unix.Read(int(fd), buffer)
			if n <= 0 {
				return
			}
			_, _ = to.Write(buffer[:n])
			left -= n
		}
	})
}

// CloseAll closes the ends of pipes, any of which may be nil.
func CloseAll(ends ...*os.File) {
	for _, end := range ends {
		_ = end.Close()
	}
}
