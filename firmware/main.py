"""What a board runs at power-on: the node described by the config.json beside this file."""

import asyncio

from gossipfit_node.app import App

app = App(".", log=print)
asyncio.run(app.run())
