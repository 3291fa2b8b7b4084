"""The exchange: every node keeps the latest bulletin of every node.

A bulletin replaces an older one of the same origin and is never added to anything, so lost, repeated and reordered
messages cannot bias the sum. A message is a frame followed by records. A record says of one origin: its boot,
the latest round heard of, the bulletin that the sender holds, and the rounds since that news. That bulletin may follow.
"""

import struct

from . import wire
from .bulletin import Bulletin, read_bulletin
from .layout import Layout

NAMED = 1  # a record's flags: it is about another origin than the sender
WITH_BULLETIN = 2
_BEAT = "<IIIB"
BATCH = 1024  # bytes at which a message is closed and another begun
FLEET_FULL = "too many nodes"
_LAST_BOOT = 0xFFFFFFFF


class Entry:
    """What is known of one origin. It outlives its bulletin, so that a relay cannot bring the bulletin back.

    ``seq`` is the latest bulletin known to exist. ``bulletin`` may be older, or None if its origin is silent.
    """

    def __init__(self, boot: int, age: int) -> None:
        self.boot, self.age = boot, age
        self.beat = self.seq = 0
        self.bulletin: Bulletin | None = None
        self.due = False
        self.sent_in = -2

    def held(self) -> int:
        """The sequence number of the bulletin at hand, 0 for none."""
        return self.bulletin.seq if self.bulletin and self.bulletin.boot == self.boot else 0


class Ledger:
    """One node's copy of the fleet's bulletins, and the messages that keep the copies alike.

    With ``relay``, bulletins and beats of other origins are passed on. An origin is silent after ``expiry`` rounds
    without news. ``changes`` grows whenever the set of live bulletins or of silent origins does, and ``news`` counts
    those changes that brought only a block, and so cannot move θ.
    """

    def __init__(self, name: str, layout: Layout, model_id: int, boot: int, relay: bool, expiry: int) -> None:
        if not 2 <= expiry <= 250:
            raise ValueError("expiry must be 2 to 250 rounds, not %d" % expiry)
        self.name, self.layout, self.model_id = name, layout, model_id
        self.relay, self.expiry = relay, expiry
        self._frame = wire.frame(wire.ROBUST, model_id, name)
        self.own = Entry(boot, 0)
        self.entries = {name: self.own}
        self.drops: dict[str, int] = {}
        self.changes = self.news = 0
        self._corrections: list[str] = []

    def bulletins(self) -> "list[Bulletin]":
        """The live bulletins, in order of origin."""
        found = [self.entries[name].bulletin for name in sorted(self.entries)]
        return [bulletin for bulletin in found if bulletin]

    def silent(self) -> "list[str]":
        """The origins that were heard of and have been quiet for too long."""
        return [name for name, entry in self.entries.items() if entry.age > self.expiry]

    def forget(self, name: str) -> None:
        """Drop all trace of another origin."""
        if name != self.name and name in self.entries:
            del self.entries[name]
            self.changes += 1

    def publish(self, data: "bytes | None") -> None:
        """Replace this node's own bulletin. It is read as peers will read it, so that all sum the same numbers."""
        own, bulletin = self.own, None
        if data is None and own.bulletin is None:
            return
        try:
            if data:
                bulletin = read_bulletin(
                    self._reader(self._frame + data), self.name, own.boot, own.seq + 1, self.layout
                )
        except wire.BadMessage:
            self._count("own bulletin out of range")
        self._count_change(own.bulletin, bulletin)
        own.bulletin, own.seq, own.due = bulletin, own.seq + 1, True
        if not bulletin:
            self._restart(own.boot + 1)  # peers drop a bulletin when its origin starts afresh without one

    def _restart(self, boot: int) -> None:
        own = self.own
        own.boot, own.seq, own.due = min(boot, _LAST_BOOT), 0, True
        if own.bulletin:
            own.bulletin.boot, own.bulletin.seq = own.boot, 1
            own.seq = 1
            self.changes += 1

    def _reader(self, payload: bytes) -> wire.Reader:
        return wire.Reader(payload, wire.ROBUST, self.model_id)

    def _count(self, reason: str) -> None:
        self.drops[reason] = self.drops.get(reason, 0) + 1

    def receive(self, payload: bytes) -> bool:
        """Take in a message whole, or count it in ``drops`` and return False."""
        try:
            self.apply(*self.decode(payload))
        except wire.BadMessage as error:
            self._count(error.args[0])
            return False
        return True

    def decode(self, payload: bytes) -> "tuple[str, list[tuple], list[Bulletin]]":
        """A message's sender, beats and bulletins. Raises BadMessage."""
        reader, beats, bulletins = self._reader(payload), [], []
        while not reader.done():
            flags = reader.take(1)[0]
            if flags > NAMED | WITH_BULLETIN:
                raise wire.BadMessage(wire.MALFORMED)
            origin = reader.name() if flags & NAMED else reader.sender
            boot, beat, held, age = reader.unpack(_BEAT)
            beats.append((origin, boot, beat, held, age))
            if flags & WITH_BULLETIN:
                bulletins.append(read_bulletin(reader, origin, boot, held, self.layout))
        return reader.sender, beats, bulletins

    def apply(self, sender: str, beats: "list[tuple]", bulletins: "list[Bulletin]") -> None:
        """Take in a decoded message."""
        if sender == self.name:
            return  # a broker echoes what a node publishes
        for beat in beats:
            self._hear_beat(sender, *beat)
        for bulletin in bulletins:
            self._hear_bulletin(bulletin)

    def _entry(self, origin: str, boot: int, age: int) -> "Entry | None":
        """The entry for this boot of an origin, begun if it is news. None if the boot is past or there is no room."""
        entry = self.entries.get(origin)
        if entry is not None and boot <= entry.boot:
            return entry if boot == entry.boot else None
        if age > self.expiry:
            return None
        if entry is None and len(self.entries) >= wire.MAX_NODES:
            silent = self.silent()
            if not silent:
                self._count(FLEET_FULL)
                return None
            self.forget(silent[0])
        self.changes += entry is not None
        entry = self.entries[origin] = Entry(boot, age)
        return entry

    def _hear_beat(self, sender: str, origin: str, boot: int, beat: int, held: int, age: int) -> None:
        if origin == self.name:
            self._hear_of_self(boot, beat, held)
            return
        entry = self._entry(origin, boot, age)
        if entry is None or (origin == sender and beat + self.expiry < entry.beat):
            # The origin may have lost its boot counter. If so, it must hear what the fleet remembers.
            if origin == sender and origin in self.entries and origin not in self._corrections:
                self._corrections.append(origin)
            return
        if beat > entry.beat and age <= self.expiry:
            self.changes += entry.age > self.expiry
            entry.beat, entry.age = beat, min(entry.age, age)
        entry.seq = max(entry.seq, held)
        if self.relay and age <= self.expiry:
            self._offer(entry, held)

    def _hear_of_self(self, boot: int, beat: int, held: int) -> None:
        own = self.own
        if boot > own.boot or (boot == own.boot and (beat > own.beat or held > own.seq)):
            self._restart(boot + 1)
        else:
            self._offer(own, held if boot == own.boot else 0)

    def _offer(self, entry: Entry, held: int) -> None:
        """Send a bulletin again to a peer that lacks it, unless the two messages may just have crossed."""
        if held < entry.held() and entry.sent_in < self.own.beat:
            entry.due = True

    def _hear_bulletin(self, bulletin: Bulletin) -> None:
        if bulletin.origin == self.name:
            return
        entry = self.entries.get(bulletin.origin)  # the bulletin's own record has made it, if it is alive
        if (
            entry is not None
            and entry.boot == bulletin.boot
            and entry.age <= self.expiry
            and bulletin.seq > entry.held()
        ):
            self._count_change(entry.bulletin, bulletin)
            entry.bulletin, entry.seq, entry.due = bulletin, max(entry.seq, bulletin.seq), self.relay

    def _count_change(self, old: "Bulletin | None", new: "Bulletin | None") -> None:
        self.changes += 1
        if old and new and old.basis(self.layout) == new.basis(self.layout):
            self.news += 1

    def grow_older(self) -> None:
        """Begin a round: the bulletins of origins that have been quiet for too long expire."""
        self.own.beat += 1
        for entry in self.entries.values():
            if entry is not self.own and entry.age <= self.expiry:
                entry.age += 1
                if entry.age > self.expiry:
                    entry.bulletin = None
                    self.changes += 1

    def messages(self) -> "list[bytes]":
        """End a round: this node's beat, the bulletins that are due, and the beats that others need from it."""
        records: list[bytes] = []
        messages, size = [], 0
        for name, entry in self.entries.items():
            alive = entry.age <= self.expiry
            # A relay tells of everyone. Otherwise a beat about another origin is a request for its bulletin.
            wanted = alive and (self.relay or entry.held() < entry.seq)
            if not (wanted or entry is self.own or name in self._corrections):
                continue
            flags, origin = (0, b"") if entry is self.own else (NAMED, wire.pack_name(name))
            age = max(entry.age - 1, 0) if alive else 255
            record = origin + struct.pack(_BEAT, entry.boot, entry.beat, entry.held(), age)
            if entry.due and entry.bulletin:
                flags, record = flags | WITH_BULLETIN, record + entry.bulletin.data
                entry.sent_in = self.own.beat
            entry.due, record = False, bytes([flags]) + record
            if records and size + len(record) > BATCH:
                messages.append(self._frame + b"".join(records))
                records, size = [], 0
            records.append(record)
            size += len(record)
        self._corrections = []
        return messages + [self._frame + b"".join(records)]
