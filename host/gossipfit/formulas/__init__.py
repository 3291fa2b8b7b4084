"""From a formula to a design for the host, or to a compiled model for boards."""
