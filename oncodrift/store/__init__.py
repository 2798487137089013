"""A state on disk: the journal, and the snapshots and models that are built from it."""
