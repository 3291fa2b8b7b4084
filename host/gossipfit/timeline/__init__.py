"""A long log, fitted window by window: each node's verdict over time."""
