"""`gossipfit watch`: a running fleet, recorded and shown in the terminal and on a page."""
