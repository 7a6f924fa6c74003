"""Where a search's settings and events are kept: in memory, or in one SQLite file."""
