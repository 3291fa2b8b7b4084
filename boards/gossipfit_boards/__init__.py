"""Boards that gossipfit runs on."""
