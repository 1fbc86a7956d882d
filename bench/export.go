package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
)

// exportSession writes a stored session as a page.
func exportSession(ctx context.Context, s *stage, kilobytes int) (trial, error) {
	err := s.storeLong(ctx, kilobytes*1000, sourceText(8000))
	page := filepath.Join(s.project, "long.html")
	return func(ctx context.Context) (sample, error) {
		defer os.Remove(page)
		p, err := s.start("export", "long", "-o", page)
		if err != nil {
			return nil, err
		}
		spent, err := p.wait(ctx)
		if err != nil {
			return nil, err
		}
		written, err := os.ReadFile(page)
		if err == nil && (len(written) < kilobytes*500 || !bytes.Contains(written, []byte(finished))) {
			err = errors.New("the page lacks part of the session")
		}
		return spent.sample(), err
	}, err
}
