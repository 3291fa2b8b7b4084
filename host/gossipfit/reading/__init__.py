"""The steps from a log as it was saved to a table. `gossipfit.reading.table.read_table` joins them."""
