"""The host's side of a broker."""
