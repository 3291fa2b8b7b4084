"""The Gaussian estimator on the host: `gossipfit.fit`, `gossipfit.simulate` and their results."""
