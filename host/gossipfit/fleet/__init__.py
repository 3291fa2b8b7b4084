"""A real fleet: its file, its boards, and the check of its answers against the host."""
