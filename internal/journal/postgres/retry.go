package postgres

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"primed/internal/journal"
	"primed/schema"
)

const (
	// An attempt may take attemptTime, and a second more for each slowestRate bytes.
	attemptTime = 3 * time.Second
	slowestRate = 2 << 20
	// longestPause is the longest wait between attempts.
	longestPause = 250 * time.Millisecond
)

// A statement is work on one connection. It must be safe to repeat, also while an earlier attempt is still on its way.
type statement func(context.Context, *pgx.Conn) error

// outage returns the error for a failure that waiting may mend.
func outage(cause error) error {
	if errors.Is(cause, journal.ErrOutage) {
		return cause
	}
	return fmt.Errorf("%w: %s", journal.ErrOutage, oneLine(cause))
}

// oneLine joins the lines that pgx gives to the addresses that it tried.
func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

const (
	foreignKeyViolation  = "23503"
	readOnlyTransaction  = "25006"
	serializationFailure = "40001"
	deadlockDetected     = "40P01"
	lockNotAvailable     = "55P03"
	queryCanceled        = "57014"
)

// attempt runs a statement once. Its error wraps [journal.ErrOutage] if another attempt may succeed.
func (s *Store) attempt(ctx context.Context, limit time.Duration, run statement) error {
	waiting, cancel := context.WithTimeout(ctx, max(limit, s.server.ConnectTimeout))
	defer cancel()
	pooled, err := s.pool.Acquire(waiting)
	if err != nil {
		return outage(err)
	}
	running, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err = run(running, pooled.Conn())
	if pooled.Conn().IsClosed() || sqlState(err) == readOnlyTransaction {
		hangUp(pooled.Hijack()) // the pool would keep its place until the server answers
		if ctx.Err() == nil {
			s.pool.Reset() // the others are probably as dead
		}
		if err == nil {
			return nil
		}
		return outage(err)
	}
	pooled.Release()
	switch sqlState(err) {
	case serializationFailure, deadlockDetected, lockNotAvailable, queryCanceled:
		return outage(err)
	}
	if err != nil && running.Err() != nil && errors.Is(err, running.Err()) {
		return outage(err)
	}
	return err
}

// persist repeats a statement that moves size bytes, until the database answers it, ctx ends or the store gives up.
func (s *Store) persist(ctx context.Context, size int64, run statement) error {
	limit := attemptTime + time.Duration(size/slowestRate)*time.Second
	allowed := limit
	for pause := time.Duration(0); ; pause = min(2*pause+10*time.Millisecond, longestPause) {
		began := time.Now()
		err := s.attempt(ctx, allowed, run)
		if !errors.Is(err, journal.ErrOutage) || pause > 0 && s.gaveUp.Load() {
			return err
		}
		if time.Since(began) >= allowed && s.Healthy() == nil {
			allowed = min(2*allowed, 16*limit) // the server is there, and slow
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause/2 + rand.N(pause/2+1)):
		}
	}
}

// forOneLease returns the context of an operation that does not wait out an outage.
func (s *Store) forOneLease() (context.Context, context.CancelFunc) {
	return context.WithTimeout(s.life, max(s.config.Lease, time.Second))
}

// try is persist for about one lease.
func (s *Store) try(size int64, run statement) error {
	ctx, cancel := context.WithTimeout(s.life, max(s.config.Lease, time.Second)+time.Duration(size/slowestRate)*time.Second)
	defer cancel()
	return s.persist(ctx, size, run)
}

// promptly runs a statement for a caller that cannot wait. The second attempt is for a stale connection.
func (s *Store) promptly(ctx context.Context, limit time.Duration, run statement) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := s.attempt(ctx, limit, run)
	if errors.Is(err, journal.ErrOutage) && ctx.Err() == nil {
		err = s.attempt(ctx, limit, run)
	}
	return err
}

// fault gives an error that has no kind the kind storage.
func fault(operation string, err error) error {
	if err == nil || schema.KindOf(err) != "" {
		return err
	}
	return schema.Storage.Errorf("%s: %w", operation, err)
}
