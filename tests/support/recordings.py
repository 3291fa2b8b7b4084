"""Messages as nodes publish them, for tests of recordings that need no fleet."""

import json

from gossipfit.recording.writer import RecordingWriter
from gossipfit_core.gossip import topics

FLEET = "a/b#"


def message(node, kind, model, boot=1, **fields):
    """(topic, payload) of one JSON message."""
    body = {"v": 1, "node": node, "boot": boot, "model_id": model.id, **fields}
    return topics.topic(FLEET, node, kind), json.dumps(body).encode()


def info(node, model, **fields):
    body = {"v": 1, "node": node, "boot": 1, "model_id": model.id, "model": model.plain}
    body |= {"runtime": "cpython", "method": "robust", "publishes_samples": True, **fields}
    return topics.topic(FLEET, node, "info"), json.dumps(body).encode()


def samples(node, model, rows, boot=1):
    """`rows` is {time: values}."""
    return message(node, "samples", model, boot, samples=[{"time": t, "values": values} for t, values in rows.items()])


def estimate(node, model, coef=None, terms=(), status="ok", faulty=()):
    return message(node, "estimate", model, status=status, coef=coef, stderr=coef, terms=terms, faulty_nodes=faulty)


def status(node, word):
    return topics.topic(FLEET, node, "status"), word.encode()


def record(path, messages):
    """Append one session to a recording, and return its path."""
    writer = RecordingWriter(path, FLEET)
    writer.write((topic, payload, 1.7e9 + i) for i, (topic, payload) in enumerate(messages))
    writer.close()
    return path
