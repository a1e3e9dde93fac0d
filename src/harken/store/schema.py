"""The tables of a collection, as the steps that build them. docs/collection.md explains the model."""

APPLICATION_ID = int.from_bytes(b"Hark")

_VERSION_1 = (
    """CREATE TABLE recordings (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        identity TEXT NOT NULL UNIQUE,  -- the fingerprint, plus the full hash if other audio had it first
        name TEXT NOT NULL,             -- what it was first called
        content_key TEXT,               -- names its cache entries; NULL, like the header, if it has no audio
        full_hash TEXT,                 -- taken only once a second file has the fingerprint
        rate_hz INTEGER CHECK (rate_hz > 0),
        n_samples INTEGER,
        n_channels INTEGER,
        expansion REAL,
        flaw TEXT,
        removed_at TEXT,
        CHECK ((content_key IS NULL) = (rate_hz IS NULL))
    )""",
    """CREATE TABLE locations (
        path BLOB PRIMARY KEY,          -- absolute, as the system's bytes, which need not be valid text
        name TEXT,                      -- what it was added as; NULL if it only served as an example
        size_bytes INTEGER,
        mtime_ns INTEGER,               -- NULL if the file is to be tried again
        recording_id INTEGER REFERENCES recordings,
        problem TEXT,                   -- why it cannot be read
        CHECK ((recording_id IS NULL) <> (problem IS NULL))
    ) WITHOUT ROWID""",
    "CREATE INDEX locations_by_recording ON locations (recording_id)",
    """CREATE TABLE recording_fields (
        recording_id INTEGER NOT NULL REFERENCES recordings,
        key TEXT NOT NULL,
        source TEXT NOT NULL,           -- sources may disagree, as a sheet and a recorder's clock do
        value,
        PRIMARY KEY (recording_id, key, source)
    ) WITHOUT ROWID""",
    """CREATE TABLE events (
        id INTEGER PRIMARY KEY,         -- a hash of the recording's identity and the place
        recording_id INTEGER NOT NULL REFERENCES recordings,
        channel INTEGER CHECK (channel >= 0),
        start_sample INTEGER,
        stop_sample INTEGER,
        low_hz REAL,
        high_hz REAL,
        position INTEGER,               -- in an order, for an event that has no samples
        CHECK (0 <= start_sample AND start_sample <= stop_sample),
        CHECK ((start_sample IS NULL) = (stop_sample IS NULL) AND (start_sample IS NULL) <> (position IS NULL))
    )""",
    "CREATE INDEX events_by_place ON events (recording_id, start_sample)",
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        verb TEXT NOT NULL,
        inputs TEXT NOT NULL,           -- JSON
        parameters TEXT NOT NULL,       -- JSON
        seed TEXT,                      -- in digits, since a seed may exceed 64 bits
        version TEXT NOT NULL,
        created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
    )""",
    """CREATE TABLE searched (
        run_id INTEGER NOT NULL REFERENCES runs,
        recording_id INTEGER NOT NULL REFERENCES recordings,
        start_sample INTEGER NOT NULL,
        stop_sample INTEGER NOT NULL,
        PRIMARY KEY (run_id, recording_id, start_sample)
    ) WITHOUT ROWID""",
    """CREATE TABLE sets (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE,
        run_id INTEGER NOT NULL REFERENCES runs,
        removed_at TEXT
    )""",
    """CREATE TABLE members (
        set_id INTEGER NOT NULL REFERENCES sets,
        position INTEGER NOT NULL,      -- the order of the rows, best first for a search
        event_id INTEGER NOT NULL REFERENCES events,
        label TEXT,
        score REAL,
        fields TEXT,                    -- JSON: the row's other columns
        PRIMARY KEY (set_id, position)
    ) WITHOUT ROWID""",
    "CREATE INDEX members_by_event ON members (event_id)",
    """CREATE TABLE labels (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        event_id INTEGER NOT NULL REFERENCES events,
        key TEXT NOT NULL,
        value TEXT NOT NULL,
        verdict TEXT CHECK (verdict IN ('present', 'absent', 'unsure')),  -- NULL takes a verdict back
        score REAL,
        author TEXT,
        run_id INTEGER REFERENCES runs,
        based_on INTEGER REFERENCES labels,  -- the revision that its writer saw; two on one base conflict
        created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
        CHECK (author IS NOT NULL OR run_id IS NOT NULL)
    )""",
    "CREATE INDEX labels_by_event ON labels (event_id)",
    "CREATE INDEX labels_by_value ON labels (key, value, event_id)",
    "CREATE TRIGGER labels_unchanged BEFORE UPDATE ON labels BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END",
    "CREATE TRIGGER labels_kept BEFORE DELETE ON labels BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END",
)

MIGRATIONS: tuple[tuple[str, ...], ...] = (_VERSION_1,)
"""Step n takes a collection from version n to n + 1. Add steps; never edit one that was released."""
