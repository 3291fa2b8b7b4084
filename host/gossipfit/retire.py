"""Clear a node's retained topics, and make sure that the broker did."""

from contextlib import suppress

from paho.mqtt.client import MQTTMessage

from gossipfit.broker_url import Broker
from gossipfit.errors import InputError
from gossipfit.fleet_file_table import suggest
from gossipfit.mqtt_client import ANSWER_S, Connection
from gossipfit_core import topics


def retire(broker: Broker, fleet: str, node: str, force: bool = False) -> list[str]:
    """Returns the kinds that were cleared. Raises InputError for a node that is unknown or online."""
    everyone = retained(broker, fleet)
    if node not in everyone:
        raise InputError(f"the broker at {broker} holds nothing of a node {node!r}. {suggest(node, sorted(everyone))}")
    if everyone[node].get(topics.STATUS) == topics.ONLINE and not force:
        raise InputError(
            f"node {node!r} is online, and would publish again. Switch it off and wait a minute, or use --force."
        )
    kinds = sorted(everyone[node])
    with Connection(broker) as link:
        # The empty status is what tells listeners that the node has gone, so it is sent last, and always.
        for kind in [*(kind for kind in kinds if kind != topics.STATUS), topics.STATUS]:
            sent = link.client.publish(topics.topic(fleet, node, kind), b"", qos=1, retain=True)
            with suppress(RuntimeError):  # a lost connection shows below, as topics that are still there
                sent.wait_for_publish(ANSWER_S)
    # MQTT 3.1.1 acknowledges a message that access rules discard, so only reading back tells.
    if left := retained(broker, fleet).get(node):
        raise InputError(
            f"the broker at {broker} still holds the {', '.join(sorted(left))} of node {node!r}. Either the node is "
            "running, or the broker's access rules do not let this login write to its topics."
        )
    return kinds


def retained(broker: Broker, fleet: str) -> dict[str, dict[str, bytes]]:
    """What the broker retains of a fleet, as {node: {kind: payload}}."""
    found: dict[str, dict[str, bytes]] = {}

    def keep(message: MQTTMessage) -> None:
        with suppress(ValueError):  # a topic that no node would write
            _, node, kind = topics.parse(message.topic)
            if message.retain and message.payload:
                found.setdefault(node, {})[kind] = bytes(message.payload)

    with Connection(broker, [topics.subscription(fleet)], keep) as link:
        # Retained messages have no end marker, but the answer to a later request comes after them.
        if not link.unsubscribe(ANSWER_S):
            raise InputError(f"the broker at {broker} stopped answering")
    return found
