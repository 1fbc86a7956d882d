CREATE TABLE primed_schema (version integer NOT NULL);
INSERT INTO primed_schema VALUES (0);

CREATE TABLE primed_nodes (
    id       text COLLATE "C" PRIMARY KEY,
    address  text NOT NULL,
    place    text NOT NULL,
    draining boolean NOT NULL DEFAULT false,
    lease    interval NOT NULL,
    expires  timestamptz NOT NULL
);

-- No index may mention size, and pages keep room, so that an append's update touches no index.
CREATE TABLE primed_sessions (
    key      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id       text COLLATE "C" NOT NULL UNIQUE,
    owner    text COLLATE "C" REFERENCES primed_nodes ON DELETE SET NULL,
    epoch    bigint NOT NULL DEFAULT 1,
    size     bigint NOT NULL DEFAULT 0,
    due      timestamptz,
    reserved timestamptz,
    folder   text COLLATE "C",
    parent   text COLLATE "C",
    used     timestamptz NOT NULL DEFAULT clock_timestamp()
) WITH (fillfactor = 70);

CREATE INDEX primed_sessions_owned ON primed_sessions (owner) WHERE owner IS NOT NULL;
CREATE INDEX primed_sessions_due ON primed_sessions (due) WHERE owner IS NULL AND due IS NOT NULL AND parent IS NULL;
CREATE INDEX primed_sessions_recent ON primed_sessions (used, key);
CREATE INDEX primed_sessions_recent_in_folder ON primed_sessions (folder, used, key);

CREATE TABLE primed_chunks (
    session bigint NOT NULL REFERENCES primed_sessions ON DELETE CASCADE,
    start   bigint NOT NULL,
    data    bytea NOT NULL,
    PRIMARY KEY (session, start)
);

-- Uncompressed, so that a part of a chunk is read without the rest.
ALTER TABLE primed_chunks ALTER data SET STORAGE EXTERNAL;
