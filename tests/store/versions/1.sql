BEGIN TRANSACTION;
CREATE TABLE events (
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
    );
INSERT INTO "events" VALUES(1193098095123514346,1,NULL,32000,40000,NULL,NULL,NULL);
INSERT INTO "events" VALUES(1346133910910775017,1,NULL,8000,20000,300.0,900.0,NULL);
INSERT INTO "events" VALUES(7039592256862371102,3,NULL,56000,56000,NULL,NULL,NULL);
CREATE TABLE folders (
        path BLOB PRIMARY KEY,          -- one that was named as AUDIO
        timezone TEXT                   -- for the files that arrive in it later
    ) WITHOUT ROWID;
INSERT INTO "folders" VALUES(X'2F617263686976652F6361726473','America/Lima');
CREATE TABLE labels (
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
    );
INSERT INTO "labels" VALUES(1,1346133910910775017,'label','owl','present',NULL,'tester',NULL,NULL,'2027-01-02T12:40:55.884Z');
INSERT INTO "labels" VALUES(2,1193098095123514346,'label','owl','absent',NULL,'tester',NULL,NULL,'2027-01-02T12:40:55.884Z');
INSERT INTO "labels" VALUES(3,7039592256862371102,'label','click','unsure',NULL,'tester',NULL,NULL,'2027-01-02T12:40:55.884Z');
CREATE TABLE locations (
        path BLOB PRIMARY KEY,          -- absolute, as the system's bytes, which need not be valid text
        name TEXT,                      -- what it was added as; NULL if it only served as an example
        size_bytes INTEGER,
        mtime_ns INTEGER,               -- NULL if the file is to be tried again
        recording_id INTEGER REFERENCES recordings,
        problem TEXT,                   -- why it cannot be read
        removal_id INTEGER REFERENCES removals,
        CHECK ((recording_id IS NULL) <> (problem IS NULL))
    ) WITHOUT ROWID;
INSERT INTO "locations" VALUES(X'2F617263686976652F63617264732F6A756E6B2E776176','junk.wav',10,1798893655277073337,NULL,'The file is not audio in a format that Harken reads, or its header is damaged.',NULL);
INSERT INTO "locations" VALUES(X'2F617263686976652F63617264732F6E6F7274682F4AC3B8726E2E776176','north/Jørn.wav',960172,1798893655267439723,1,NULL,NULL);
INSERT INTO "locations" VALUES(X'2F617263686976652F63617264732F73657475702E776176','setup.wav',1244,1798893655276988861,2,NULL,1);
INSERT INTO "locations" VALUES(X'2F617263686976652F63617264732F736F7574682F32303231303130355F3232303030302E776176','south/20210105_220000.wav',960044,1798893655276359263,3,NULL,NULL);
CREATE TABLE members (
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
    ) WITHOUT ROWID;
INSERT INTO "members" VALUES(1,1,0,1346133910910775017,NULL,8000,20000,300.0,900.0,'owl',0.75,NULL,'{"note": "loud"}');
INSERT INTO "members" VALUES(1,1,1,1193098095123514346,NULL,32000,40000,NULL,NULL,'owl',0.5,NULL,'{"note": ""}');
INSERT INTO "members" VALUES(1,3,2,7039592256862371102,NULL,56000,56000,NULL,NULL,'click',NULL,NULL,'{"note": ""}');
INSERT INTO "members" VALUES(2,4,0,1965663113691912128,NULL,123456000,9000000000,NULL,NULL,'song',NULL,NULL,NULL);
CREATE TABLE recordings (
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
    );
INSERT INTO "recordings" VALUES(1,'991d88e69bedebaed370c526a760df63','north/Jørn.wav',X'2F617263686976652F63617264732F6E6F7274682F4AC3B8726E2E776176','991d88e69bedebaed370c526a760df63',NULL,8000,480000,1,1.0,NULL,'2021-01-02T03:00:00+00:00','audiomoth','America/Lima','{"device": "24F319055FDF2F5B", "gain": "medium", "battery_v": "4.1", "model": "AudioMoth"}',NULL,NULL);
INSERT INTO "recordings" VALUES(2,'c7d104afd7ae0207b94cb39f0ffb657f','setup.wav',X'2F617263686976652F63617264732F73657475702E776176','c7d104afd7ae0207b94cb39f0ffb657f',NULL,10,600,1,1.0,NULL,NULL,NULL,'America/Lima',NULL,NULL,NULL);
INSERT INTO "recordings" VALUES(3,'4f58365a7dcd1a8418cd141c811ad88d','south/20210105_220000.wav',X'2F617263686976652F63617264732F736F7574682F32303231303130355F3232303030302E776176','4f58365a7dcd1a8418cd141c811ad88d',NULL,8000,480000,1,1.0,NULL,NULL,NULL,'America/Lima',NULL,NULL,NULL);
INSERT INTO "recordings" VALUES(4,'no audio: tape 3','tape 3',X'746170652033',NULL,NULL,1000000000,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE removals (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
    );
INSERT INTO "removals" VALUES(1,'2027-01-02T12:40:55.865Z');
CREATE TABLE runs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        verb TEXT NOT NULL,
        inputs TEXT NOT NULL,           -- JSON
        parameters TEXT NOT NULL,       -- JSON
        seed TEXT,                      -- in digits, since a seed may exceed 64 bits
        version TEXT NOT NULL,
        created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
    );
INSERT INTO "runs" VALUES(1,'import','{"events": "/archive/calls.csv"}','{}','0','0.1.0.dev0','2027-01-02T12:40:55.804Z');
INSERT INTO "runs" VALUES(2,'import','{"events": "/archive/old.csv"}','{}','0','0.1.0.dev0','2027-01-02T12:40:55.842Z');
CREATE TABLE searched (
        set_id INTEGER NOT NULL REFERENCES sets,
        recording_id INTEGER NOT NULL REFERENCES recordings,
        label TEXT NOT NULL,            -- what was looked for; empty for anything
        start_tick INTEGER NOT NULL,    -- samples of clock time, so with a triggered recorder's gaps
        stop_tick INTEGER,              -- NULL for the end
        PRIMARY KEY (set_id, recording_id, label, start_tick)
    ) WITHOUT ROWID;
INSERT INTO "searched" VALUES(1,1,'',0,NULL);
INSERT INTO "searched" VALUES(1,2,'',0,NULL);
INSERT INTO "searched" VALUES(1,3,'',0,NULL);
INSERT INTO "searched" VALUES(2,4,'',0,NULL);
CREATE TABLE sets (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL UNIQUE,
        family TEXT NOT NULL,           -- the name without the number that tells it from others
        origin TEXT NOT NULL,           -- the table that it was read from, or what a search was limited to
        run_id INTEGER NOT NULL REFERENCES runs,
        removal_id INTEGER REFERENCES removals
    );
INSERT INTO "sets" VALUES(1,'calls','calls','/archive/calls.csv',1,NULL);
INSERT INTO "sets" VALUES(2,'old','old','/archive/old.csv',2,NULL);
CREATE TABLE sheets (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        source TEXT NOT NULL UNIQUE,
        folders TEXT NOT NULL,          -- JSON: where its rows are looked for first
        cells TEXT NOT NULL,            -- JSON: a list of cells for each column
        removal_id INTEGER REFERENCES removals
    );
INSERT INTO "sheets" VALUES(1,'/archive/sites.csv','["/archive/cards"]','{"row": [2, 3], "file": ["", ""], "folder": ["north", "south"], "device": ["", ""], "from": ["", ""], "until": ["", ""], "clock_time": ["", ""], "timezone": ["", ""], "site": ["ridge", "river"]}',NULL);
CREATE TABLE spares (            -- the best of what a search left under its cut, to be reviewed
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
    ) WITHOUT ROWID;
CREATE INDEX locations_by_recording ON locations (recording_id, name);
CREATE INDEX members_by_event ON members (event_id);
CREATE INDEX members_rejected ON members (set_id, recording_id) WHERE verdict = 'absent';
CREATE VIEW candidates AS
        SELECT * FROM members UNION ALL SELECT *, NULL, NULL FROM spares;
CREATE INDEX labels_by_event ON labels (event_id);
CREATE INDEX labels_by_value ON labels (key, value, event_id);
CREATE VIEW verdicts AS         -- the latest word of any person on each event and label
        SELECT event_id, value AS label, verdict, author, max(id) AS revision FROM labels
        WHERE key = 'label' AND author IS NOT NULL GROUP BY value, event_id;
CREATE TRIGGER labels_unchanged BEFORE UPDATE ON labels BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END;
CREATE TRIGGER labels_kept BEFORE DELETE ON labels BEGIN SELECT RAISE(ABORT, 'labels are append-only'); END;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('recordings',4);
INSERT INTO "sqlite_sequence" VALUES('sheets',1);
INSERT INTO "sqlite_sequence" VALUES('runs',2);
INSERT INTO "sqlite_sequence" VALUES('sets',2);
INSERT INTO "sqlite_sequence" VALUES('removals',1);
INSERT INTO "sqlite_sequence" VALUES('labels',3);
COMMIT;
PRAGMA application_id = 1215458158;
PRAGMA user_version = 1;
