"""What the commands do, as functions that take cohorts or tables and return tables."""
