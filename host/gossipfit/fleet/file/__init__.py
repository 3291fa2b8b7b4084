"""fleet.toml: reading it, checking it, and turning it into each node's files."""
