-- Format 1. A table that belongs to an exam cascades from it, so that an exam is deleted whole.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE exams (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uid TEXT NOT NULL UNIQUE,  -- the same on every station
    name TEXT NOT NULL,
    created TEXT NOT NULL,
    practice INTEGER NOT NULL DEFAULT 0,
    anonymous INTEGER NOT NULL DEFAULT 1,
    released INTEGER NOT NULL DEFAULT 0,
    finalised INTEGER NOT NULL DEFAULT 0,
    scorer TEXT NOT NULL DEFAULT 'points',
    caution REAL NOT NULL DEFAULT 1,
    blind INTEGER NOT NULL DEFAULT 0,
    usual_pages INTEGER NOT NULL DEFAULT 0,
    revision INTEGER NOT NULL DEFAULT 0,  -- rises with whatever the learner should hear of
    learnt INTEGER NOT NULL DEFAULT 0,  -- the revision that the marks reflect
    focus TEXT NOT NULL DEFAULT ''  -- the question that the teacher is working on
);

CREATE TABLE keys (
    exam INTEGER PRIMARY KEY REFERENCES exams ON DELETE CASCADE,
    name TEXT NOT NULL,
    content BLOB NOT NULL
);

CREATE TABLE students (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    exam INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    roll TEXT NOT NULL,
    name TEXT NOT NULL DEFAULT '',
    email TEXT NOT NULL DEFAULT '',
    UNIQUE (exam, roll)
);

CREATE TABLE scans (
    hash TEXT PRIMARY KEY,  -- SHA-256 of the file
    size INTEGER NOT NULL,
    pages INTEGER NOT NULL,
    whole INTEGER NOT NULL DEFAULT 0,  -- every chunk is stored
    added REAL NOT NULL
) WITHOUT ROWID;

CREATE TABLE chunks (
    scan TEXT NOT NULL REFERENCES scans ON DELETE CASCADE,
    number INTEGER NOT NULL,
    content BLOB NOT NULL,
    UNIQUE (scan, number)
);

CREATE TABLE readings (
    scan TEXT NOT NULL REFERENCES scans ON DELETE CASCADE,
    number INTEGER NOT NULL,
    reader TEXT NOT NULL,  -- the fingerprint of the bundle's recognizer
    error TEXT NOT NULL,
    content BLOB NOT NULL,
    UNIQUE (scan, number, reader)
);

CREATE TABLE scripts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    exam INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    uid TEXT NOT NULL,  -- the same on every station
    name TEXT NOT NULL,
    created TEXT NOT NULL,
    digest TEXT,  -- of the files that `grade` was given; NULL for a script put together on the station
    student INTEGER REFERENCES students ON DELETE SET NULL,
    confirmed INTEGER NOT NULL DEFAULT 0,
    incomplete INTEGER NOT NULL DEFAULT 0,
    retired INTEGER NOT NULL DEFAULT 0,  -- another scan has taken its name
    pages INTEGER NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT '',
    edition INTEGER NOT NULL DEFAULT 1,  -- rises with whatever calls for marking it again
    marked INTEGER NOT NULL DEFAULT 0,  -- the edition that its answers reflect
    marked_by TEXT NOT NULL DEFAULT '',  -- the fingerprint of the models and rules
    UNIQUE (exam, uid)
);
CREATE UNIQUE INDEX scripts_by_name ON scripts (exam, name) WHERE NOT retired;
CREATE INDEX scripts_by_student ON scripts (student);
CREATE INDEX scripts_pending ON scripts (exam) WHERE edition != marked AND NOT retired;

CREATE TABLE pages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    exam INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    scan TEXT NOT NULL REFERENCES scans,
    number INTEGER NOT NULL,  -- in the scan, from 1
    source TEXT NOT NULL,  -- the file's name
    script INTEGER REFERENCES scripts ON DELETE SET NULL,
    position INTEGER NOT NULL DEFAULT 0,
    waiting TEXT NOT NULL DEFAULT '',  -- why it is in no script
    discarded INTEGER NOT NULL DEFAULT 0,
    details TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX pages_by_script ON pages (script, exam, position);
CREATE INDEX pages_by_scan ON pages (scan, number);
CREATE INDEX pages_by_exam ON pages (exam);

-- What was found for each question, and what the key alone makes of it.
CREATE TABLE answers (
    script INTEGER NOT NULL REFERENCES scripts ON DELETE CASCADE,
    question TEXT NOT NULL,
    text TEXT NOT NULL,
    confidence REAL NOT NULL,
    regions TEXT NOT NULL,
    entry TEXT NOT NULL,
    meaning BLOB,
    UNIQUE (script, question)
);

-- The marks as they stand, the teacher's included.
CREATE TABLE marks (
    exam INTEGER NOT NULL,
    script INTEGER NOT NULL REFERENCES scripts ON DELETE CASCADE,
    question TEXT NOT NULL,
    mark REAL,
    suggested REAL NOT NULL,
    max_marks REAL NOT NULL,
    status TEXT NOT NULL,
    confidence REAL NOT NULL,
    text TEXT NOT NULL,
    reason TEXT NOT NULL,
    priority REAL NOT NULL,
    wording TEXT NOT NULL,  -- the same for identical answers
    UNIQUE (script, question)
);
CREATE INDEX marks_by_question ON marks (exam, question, status, priority DESC, script);

-- Only a person writes the next two.
CREATE TABLE teacher_marks (
    script INTEGER NOT NULL REFERENCES scripts ON DELETE CASCADE,
    question TEXT NOT NULL,
    mark REAL,  -- NULL holds the answer in review
    PRIMARY KEY (script, question)
) WITHOUT ROWID;

CREATE TABLE corrections (
    script INTEGER NOT NULL REFERENCES scripts ON DELETE CASCADE,
    question TEXT NOT NULL,
    text TEXT NOT NULL,
    confidence REAL NOT NULL,
    regions TEXT NOT NULL,
    doubt TEXT NOT NULL,
    typed INTEGER NOT NULL,  -- the text is the teacher's transcript of the regions
    PRIMARY KEY (script, question)
) WITHOUT ROWID;

CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    exam INTEGER REFERENCES exams ON DELETE CASCADE,
    at TEXT NOT NULL,
    who TEXT NOT NULL,
    action TEXT NOT NULL,
    details TEXT NOT NULL,
    undoable INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX audit_by_exam ON audit (exam, id);
CREATE INDEX audit_undoable ON audit (exam, who, id) WHERE undoable;

-- What `grade` wrote into marks.csv, by which it knows a teacher's edits.
CREATE TABLE ledgers (exam INTEGER PRIMARY KEY REFERENCES exams ON DELETE CASCADE, content BLOB NOT NULL);

-- What became of an exam's last batch of pages, and the folder that is watched for more.
CREATE TABLE intakes (
    exam INTEGER PRIMARY KEY REFERENCES exams ON DELETE CASCADE,
    receipt TEXT NOT NULL DEFAULT '',
    folder TEXT NOT NULL DEFAULT '',
    split TEXT NOT NULL DEFAULT 'file',
    pages_each INTEGER NOT NULL DEFAULT 1,
    trouble TEXT NOT NULL DEFAULT ''
);

CREATE TABLE watched_files (
    exam INTEGER NOT NULL REFERENCES exams ON DELETE CASCADE,
    path BLOB NOT NULL,
    stamp TEXT NOT NULL,  -- its size and time when it was dealt with
    scan TEXT NOT NULL,  -- empty if it was refused
    refusal TEXT NOT NULL,
    PRIMARY KEY (exam, path)
) WITHOUT ROWID;

CREATE INDEX pages_by_details ON pages (exam, details);
