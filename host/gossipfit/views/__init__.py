"""Results as words, JSON, tables and pages. Nothing else formats for people."""
