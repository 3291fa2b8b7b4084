"""Live memory on MicroPython stays level."""

import json

SOURCE = """
import asyncio, gc, json, math
from gossipfit_core.gossip.layout import separate
from gossipfit_core.robust.node import Node

async def main():
    nodes, live = [Node("n%d" % k, separate(1, 2), window=12, relay=True) for k in range(3)], []
    for round_ in range(10001):
        running = nodes[:2] if 300 < round_ % 1000 < 400 else nodes  # one dies, and comes back after a restart
        if round_ % 1000 == 400:
            nodes[2] = Node("n2", separate(1, 2), window=12, relay=True, boot=round_)
        if round_ % 100 == 0:
            for k, node in enumerate(running):
                x = math.sin(round_)
                y = [20 + 2 * x + 0.1 * math.sin(round_ * (k + 7.3))]
                node.add_sample(round_, y, [1.0, x])
                node.end_block(round_, y, [1.0, x])
        for payload in [payload for node in running for payload in node.step()] + [b"noise %d" % round_]:
            for node in running:
                node.receive(payload)
        if round_ % 100 == 0:
            gc.collect()
            await asyncio.sleep(0.005)  # the virtual board collects only between tasks
        if round_ % 1000 == 0:
            live.append(gc.mem_alloc())
    print(json.dumps([live, nodes[0].estimate.coef]))

asyncio.run(main())
"""


def test_live_heap_is_level_over_10000_rounds(micropython):
    live, coef = json.loads(micropython.run(SOURCE))
    assert abs(coef[0] - 20) < 0.1 and abs(coef[1] - 2) < 0.1
    # The smallest allocation is 16 bytes, so a leak of one in every tenth round would show.
    # Minima, because a reading can still include garbage.
    assert min(live[6:]) - min(live[1:6]) < 4000
