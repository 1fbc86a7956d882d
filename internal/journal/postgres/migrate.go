package postgres

import (
	"context"
	"embed"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
)

// migrations, in the order of their names, each raise the schema's version by one.
//
//go:embed migrations/*.sql
var migrations embed.FS

// The timeouts keep a node that freezes here from holding up the others. The lock's number spells "primed".
const lockSchema = `
	SET LOCAL idle_in_transaction_session_timeout = '10s';
	SET LOCAL lock_timeout = '30s';
	SELECT pg_advisory_xact_lock(x'7072696d6564'::bigint)`

// migrate brings the tables up to date. If they are, it only reads.
func migrate(ctx context.Context, conn *pgx.Conn) error {
	steps, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	if version, err := schemaVersion(ctx, conn, len(steps)); err != nil || version == len(steps) {
		return err
	}
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, lockSchema); err != nil {
			return err
		}
		version, err := schemaVersion(ctx, conn, len(steps))
		if err != nil {
			return err
		}
		for _, step := range steps[version:] {
			sql, _ := migrations.ReadFile(step)
			if _, err := tx.Exec(ctx, string(sql)); err != nil {
				return fmt.Errorf("set up the tables: %w", err)
			}
		}
		_, err = tx.Exec(ctx, `UPDATE primed_schema SET version = $1`, len(steps))
		return err
	})
}

func schemaVersion(ctx context.Context, conn *pgx.Conn, newest int) (version int, err error) {
	// Not to_regclass, whose cache may miss a table that was made during the wait for the lock.
	const exists = `SELECT EXISTS (SELECT FROM pg_class WHERE relname = 'primed_schema' AND pg_table_is_visible(oid))`
	var found bool
	if err := conn.QueryRow(ctx, exists).Scan(&found); err != nil || !found {
		return 0, err
	}
	if err := conn.QueryRow(ctx, `SELECT greatest(version, 0) FROM primed_schema`).Scan(&version); err != nil {
		return 0, fmt.Errorf("read primed_schema: %w", err)
	}
	if version > newest {
		return 0, fmt.Errorf("its tables are at version %d, and this primed knows up to %d; upgrade primed", version, newest)
	}
	return version, nil
}
