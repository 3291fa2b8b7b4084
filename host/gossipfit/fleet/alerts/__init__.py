"""From what a fleet says to the messages that reach people."""
