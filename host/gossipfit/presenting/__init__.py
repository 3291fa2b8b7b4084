"""A fit as words, JSON and tables."""
