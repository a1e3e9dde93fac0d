"""The tables of a collection, as the steps that build them. docs/collection.md explains the model."""

APPLICATION_ID = int.from_bytes(b"Hrkn")

_VERSION_1 = (
    """CREATE TABLE removals (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
    )""",
    """CREATE TABLE recordings (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        identity TEXT NOT NULL UNIQUE,  -- the fingerprint, plus the full hash if other audio had it first
        name TEXT NOT NULL,             -- what it was first called
        path BLOB NOT NULL,             -- and where that was
        content_key TEXT,               -- names its cache entries; NULL, like the length, if it has no audio
        full_hash TEXT,                 -- taken only once a second file has the fingerprint
        rate_hz INTEGER NOT NULL CHECK (rate_hz > 0),
        n_samples INTEGER,
        n_channels INTEGER,
        expansion REAL,
        flaw TEXT,
        clock_time TEXT,                -- ISO, as the file states it: with an offset only if it gives one
        clock_source TEXT,
        timezone TEXT,                  -- as the user gave it
        fields TEXT,                    -- JSON: what the file says of itself
        gaps TEXT,                      -- JSON: where a triggered recorder left quiet out, and how much
        removal_id INTEGER REFERENCES removals,  -- counts only while it has no added location
        CHECK ((content_key IS NULL) = (n_samples IS NULL))
    )""",
    """CREATE TABLE locations (
        path BLOB PRIMARY KEY,          -- absolute, as the system's bytes, which need not be valid text
        name TEXT,                      -- what it was added as; NULL if it only served as an example
        size_bytes INTEGER,
        mtime_ns INTEGER,               -- NULL if the file is to be tried again
        recording_id INTEGER REFERENCES recordings,
        problem TEXT,                   -- why it cannot be read
        removal_id INTEGER REFERENCES removals,
        CHECK ((recording_id IS NULL) <> (problem IS NULL))
    ) WITHOUT ROWID""",
    "CREATE INDEX locations_by_recording ON locations (recording_id, name)",
    """CREATE TABLE folders (
        path BLOB PRIMARY KEY,          -- one that was named as AUDIO
        timezone TEXT                   -- for the files that arrive in it later
    ) WITHOUT ROWID""",
    """CREATE TABLE sheets (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        source TEXT NOT NULL UNIQUE,
        folders TEXT NOT NULL,          -- JSON: where its rows are looked for first
        cells TEXT NOT NULL,            -- JSON: a list of cells for each column
        removal_id INTEGER REFERENCES removals
    )""",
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
    """CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        verb TEXT NOT NULL,
        inputs TEXT NOT NULL,           -- JSON
        parameters TEXT NOT NULL,       -- JSON
        seed TEXT,                      -- in digits, since a seed may exceed 64 bits
        version TEXT NOT NULL,
        created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
    )""",
    """CREATE TABLE sets (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE,
        family TEXT NOT NULL,           -- the name without the number that tells it from others
        origin TEXT NOT NULL,           -- the table that it was read from, or what a search was limited to
        run_id INTEGER NOT NULL REFERENCES runs,
        removal_id INTEGER REFERENCES removals
    )""",
    """CREATE TABLE searched (
        set_id INTEGER NOT NULL REFERENCES sets,
        recording_id INTEGER NOT NULL REFERENCES recordings,
        label TEXT NOT NULL,            -- what was looked for; empty for anything
        start_tick INTEGER NOT NULL,    -- samples of clock time, so with a triggered recorder's gaps
        stop_tick INTEGER,              -- NULL for the end
        PRIMARY KEY (set_id, recording_id, label, start_tick)
    ) WITHOUT ROWID""",
    """CREATE TABLE members (
        set_id INTEGER NOT NULL REFERENCES sets,
        recording_id INTEGER NOT NULL REFERENCES recordings,
        position INTEGER NOT NULL,      -- the order of the rows, best first for a search
        event_id INTEGER NOT NULL,      -- in `events` only once it has a label, so a set is read without a join
        channel INTEGER CHECK (channel >= 0),
        start_sample INTEGER CHECK (start_sample >= 0),
        stop_sample INTEGER CHECK (stop_sample >= start_sample),
        low_hz REAL,
        high_hz REAL,
        label TEXT NOT NULL,
        score REAL,
        verdict TEXT CHECK (verdict IN ('present', 'absent', 'unsure')),  -- the table's own
        fields TEXT,                    -- JSON: the row's other columns
        PRIMARY KEY (set_id, recording_id, position)
    ) WITHOUT ROWID""",
    "CREATE INDEX members_by_event ON members (event_id)",
    "CREATE INDEX members_rejected ON members (set_id, recording_id) WHERE verdict = 'absent'",
    """CREATE TABLE spares (            -- the best of what a search left under its cut, to be reviewed
        set_id INTEGER NOT NULL REFERENCES sets,
        recording_id INTEGER NOT NULL REFERENCES recordings,
        position INTEGER NOT NULL,
        event_id INTEGER NOT NULL,
        channel INTEGER,
        start_sample INTEGER NOT NULL,
        stop_sample INTEGER NOT NULL,
        low_hz REAL,
        high_hz REAL,
        label TEXT NOT NULL,
        score REAL NOT NULL,
        PRIMARY KEY (set_id, recording_id, position)
    ) WITHOUT ROWID""",
    """CREATE VIEW candidates AS
        SELECT * FROM members UNION ALL SELECT *, NULL, NULL FROM spares""",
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
    """CREATE VIEW verdicts AS         -- the latest word of any person on each event and label
        SELECT event_id, value AS label, verdict, author, max(id) AS revision FROM labels
        WHERE key = 'label' AND author IS NOT NULL GROUP BY value, event_id""",
    "CREATE TRIGGER labels_unchanged BEFORE UPDATE ON labels BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END",
    "CREATE TRIGGER labels_kept BEFORE DELETE ON labels BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END",
)

MIGRATIONS: tuple[tuple[str, ...], ...] = (_VERSION_1,)
"""Step n takes a collection from version n to n + 1. Add steps; never edit one that was released."""
