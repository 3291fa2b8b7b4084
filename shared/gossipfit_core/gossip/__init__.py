"""What nodes send each other: topics, the wire format, terms, and the ledger that holds them."""
