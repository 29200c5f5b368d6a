"""The SQLite log of every line: writing it, keeping its quota, and reading it after damage."""
