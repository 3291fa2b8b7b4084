"""Recordings: the SQLite file, and the way from a broker into it and out again."""
