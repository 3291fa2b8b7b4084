"""The processes of `gossipfit watch`: the recorder, the observer and the page's server."""
