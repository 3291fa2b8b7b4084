"""The steps from a log as it was saved to a table. `gossipfit.table.read_table` joins them."""
