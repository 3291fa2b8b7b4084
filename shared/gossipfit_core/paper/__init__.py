"""The published method: its equations, and a node that runs them."""
