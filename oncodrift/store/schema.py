"""The journal's tables. A ``body`` is the JSON of a struct from ``entries`` or ``issued``.

``standards`` has the samples that are no part of the stream: controls, and the gate's cohort.
"""

NEW_IN_FORMAT_2 = """
CREATE TABLE samples (
    sample_id TEXT PRIMARY KEY, seq INTEGER, position INTEGER, reference INTEGER, source TEXT,
    run TEXT, patient_id TEXT, status TEXT, top TEXT, distance REAL, worth REAL, label TEXT,
    marks INTEGER, body BLOB NOT NULL
);
CREATE TABLE sent_genes (hash TEXT UNIQUE, body BLOB NOT NULL);
CREATE INDEX profiles_by_genes ON profiles (genes);
CREATE TABLE calls_issued (status TEXT PRIMARY KEY, count INTEGER NOT NULL);
CREATE TABLE mark_counts (marks INTEGER PRIMARY KEY, samples INTEGER NOT NULL);
CREATE TABLE standards (
    sample_id TEXT PRIMARY KEY, seq INTEGER NOT NULL, source TEXT NOT NULL, run TEXT,
    material TEXT COLLATE NOCASE, outcome TEXT, body BLOB NOT NULL
);
CREATE INDEX standards_by_material ON standards (source, material, seq);
CREATE INDEX standards_by_run ON standards (source, run);
CREATE TABLE sketches (seq INTEGER PRIMARY KEY, source TEXT, spacing REAL, floats BLOB NOT NULL);
PRAGMA user_version = 2;
"""

TABLES = f"""
CREATE TABLE entries (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, received REAL NOT NULL, kind TEXT NOT NULL,
    sample_id TEXT, body BLOB NOT NULL
);
CREATE INDEX entries_by_sample ON entries (sample_id, kind);
CREATE TABLE profiles (
    seq INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, floats BLOB NOT NULL, genes TEXT NOT NULL
);
{NEW_IN_FORMAT_2}
CREATE TABLE events (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, body BLOB NOT NULL);
CREATE TABLE rejections (id INTEGER PRIMARY KEY AUTOINCREMENT, sample_id TEXT, body BLOB NOT NULL);
CREATE TABLE versions (version INTEGER PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE gene_lists (hash TEXT PRIMARY KEY, body BLOB NOT NULL);
CREATE TABLE offsets (
    topic TEXT, partition INTEGER, last INTEGER NOT NULL, timestamp INTEGER NOT NULL,
    PRIMARY KEY (topic, partition)
);
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT NOT NULL, key TEXT, body BLOB NOT NULL
);
CREATE TABLE counts (
    scope TEXT, source TEXT, run TEXT, samples, reference, labelled, scored, "right", unclassified,
    waiting, distances, distance_sum, PRIMARY KEY (scope, source, run)
);
CREATE TABLE identity (id TEXT NOT NULL);
INSERT INTO identity VALUES (lower(hex(randomblob(8))));
"""

_COUNTED = {
    "samples": "{row}.seq IS NOT NULL",
    "reference": "{row}.reference IS 1",
    "labelled": "{row}.seq IS NOT NULL AND {row}.label IS NOT NULL",
    "scored": "{row}.reference IS 0 AND {row}.label IS NOT NULL",
    '"right"': "{row}.reference IS 0 AND ({row}.label = {row}.top) IS 1",
    "unclassified": "{row}.reference IS 0 AND {row}.status IS 'unclassified'",
    "waiting": "{row}.seq IS NULL",
    "distances": "{row}.reference IS 0 AND {row}.distance IS NOT NULL",
    "distance_sum": "iif({row}.reference, 0, ifnull({row}.distance, 0))",
}


def _count(row: str, sign: str) -> str:
    """Add a sample to, or take it from, the counts of the whole, its source, run and marks."""
    amounts = ", ".join(f"{sign}({test.format(row=row)})" for test in _COUNTED.values())
    sums = ", ".join(f"{name} = {name} + excluded.{name}" for name in _COUNTED)
    marked = (
        f"INSERT INTO mark_counts SELECT {row}.marks, {sign}1 WHERE {row}.marks IS NOT NULL "
        "ON CONFLICT DO UPDATE SET samples = samples + excluded.samples;"
    )
    return marked + "".join(
        f"INSERT INTO counts SELECT '{scope}', {source}, {run}, {amounts} "
        f"WHERE {run} IS NOT NULL AND {source} IS NOT NULL ON CONFLICT DO UPDATE SET {sums};"
        for scope, source, run in (
            ("all", "''", "''"),
            ("source", f"{row}.source", "''"),
            ("run", f"{row}.source", f"{row}.run"),
        )
    )


FOR_QUERIES = f"""
CREATE INDEX samples_for_search ON samples (
    seq, sample_id, source, run, patient_id, label, top, marks
);
CREATE INDEX samples_by_position ON samples (position);
CREATE INDEX samples_by_run ON samples (source, run, seq) WHERE run IS NOT NULL;
CREATE INDEX samples_by_patient ON samples (patient_id, seq) WHERE patient_id IS NOT NULL;
CREATE INDEX samples_by_marks ON samples (marks, worth, seq, source, run);
CREATE INDEX IF NOT EXISTS events_by_kind ON events (kind);
CREATE INDEX IF NOT EXISTS counts_by_scope ON counts (scope);
CREATE TRIGGER count_new AFTER INSERT ON samples BEGIN {_count("new", "+")} END;
CREATE TRIGGER count_changed AFTER UPDATE ON samples BEGIN
    {_count("old", "-")} {_count("new", "+")}
END;
CREATE TRIGGER count_erased AFTER DELETE ON samples BEGIN
    {_count("old", "-")} DELETE FROM counts WHERE samples = 0 AND scope != 'all';
END;
"""
"""What keeps the cost of a query from growing with the stream."""
