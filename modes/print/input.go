package print

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"primed/internal/config"
	"primed/schema"
	"primed/tools"
)

// silentPipe is how long stdin may be open before the user is told what is awaited.
const silentPipe = 2 * time.Second

// Input is where a job's prompts come from. The files and stdin join the first.
type Input struct {
	Prompts []string
	Files   []string
	// Stdin is nil unless it is to be read.
	Stdin io.Reader

	texts  []string
	images []schema.Image
}

func readLimited(name string, r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, schema.MaxMessageBytes+1))
	if err != nil {
		return nil, schema.Invalid.Errorf("read %s: %w", name, err)
	}
	if len(data) > schema.MaxMessageBytes {
		return nil, schema.Limit.Errorf("%s is over the limit of %d MiB", name, schema.MaxMessageBytes>>20)
	}
	return data, nil
}

// add takes a file's or a pipe's bytes, and returns its text if it is no image.
func (in *Input) add(name string, r io.Reader) (string, error) {
	data, err := readLimited(name, r)
	if err != nil {
		return "", err
	}
	if tools.IsImage(data) {
		in.images = append(in.images, schema.Image{Data: base64.StdEncoding.EncodeToString(data)})
		return "", nil
	}
	text, err := config.DecodeText(data)
	if err != nil {
		return "", schema.Invalid.Errorf("read %s: %w", name, err)
	}
	return string(text), nil
}

func (in *Input) readFiles() error {
	for _, path := range in.Files {
		file, err := os.Open(path)
		if err != nil {
			return schema.Invalid.Errorf("attach @%s: %w", path, err)
		}
		text, err := in.add(path, file)
		file.Close()
		if err != nil {
			return err
		}
		in.texts = append(in.texts, fmt.Sprintf("<file name=%q>\n%s\n</file>", path, strings.TrimSuffix(text, "\n")))
	}
	return nil
}

func (in *Input) readStdin(ctx context.Context, warn func(string)) (text string, err error) {
	if in.Stdin == nil {
		return "", nil
	}
	type result struct {
		text string
		err  error
	}
	read := make(chan result, 1)
	go func() { // a read of stdin cannot be cancelled, so this ends with the process
		text, err := in.add("stdin", in.Stdin)
		read <- result{text, err}
	}()
	defer time.AfterFunc(silentPipe, func() {
		warn("waiting for stdin to end; if nothing is being piped in, give --no-stdin")
	}).Stop()
	select {
	case r := <-read:
		return r.text, r.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (in *Input) prompts(ctx context.Context, warn func(string)) ([]schema.PromptParams, error) {
	piped, err := in.readStdin(ctx, warn)
	if err != nil {
		return nil, err
	}
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	given := slices.DeleteFunc(slices.Clone(in.Prompts), blank)
	first := min(len(given), 1)
	parts := slices.DeleteFunc(slices.Concat([]string{piped}, in.texts, given[:first]), blank)
	if len(parts) == 0 && len(in.images) == 0 {
		return nil, schema.Invalid.Errorf("there is no prompt: give one as an argument, as @FILE or on stdin")
	}
	prompts := []schema.PromptParams{{Text: strings.Join(parts, "\n\n"), Images: in.images}}
	for _, text := range given[first:] {
		prompts = append(prompts, schema.PromptParams{Text: text})
	}
	return prompts, nil
}
