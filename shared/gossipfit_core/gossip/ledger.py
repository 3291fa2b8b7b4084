"""The exchange: every node keeps the latest term of every node.

A term replaces an older one of the same origin and is never added to anything, so lost, repeated and reordered
messages cannot bias the sum. A message is a frame followed by records. A record says of one origin: its boot,
the latest round heard of, the term that the sender holds, and the rounds since that news. That term may follow.
"""

import struct

from . import wire
from .layout import Layout
from .term import Term, read_term

NAMED = 1  # a record's flags: it is about another origin than the sender
WITH_TERM = 2
_BEAT = "<IIIB"
BATCH = 1024  # bytes at which a message is closed and another begun
FLEET_FULL = "too many nodes"
_LAST_BOOT = 0xFFFFFFFF


class Entry:
    """What is known of one origin. It outlives its term, so that a relay cannot bring the term back.

    ``seq`` is the latest term known to exist. ``term`` may be older, or None if the origin has none or is silent.
    """

    def __init__(self, boot: int, age: int) -> None:
        self.boot, self.age = boot, age
        self.beat = self.seq = 0
        self.term: Term | None = None
        self.due = False
        self.sent_in = -2

    def held(self) -> int:
        """The sequence number of the term at hand, 0 for none."""
        return self.term.seq if self.term and self.term.boot == self.boot else 0


class Ledger:
    """One node's copy of the fleet's terms, and the messages that keep the copies alike.

    With ``relay``, terms and beats of other origins are passed on. An origin is silent after ``expiry`` rounds without
    news. ``changes`` grows whenever the set of live terms or of silent origins does, and ``news`` counts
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

    def terms(self) -> "list[Term]":
        """The live terms, in order of origin."""
        found = [self.entries[name].term for name in sorted(self.entries)]
        return [term for term in found if term]

    def silent(self) -> "list[str]":
        """The origins that were heard of and have been quiet for too long."""
        return [name for name, entry in self.entries.items() if entry.age > self.expiry]

    def forget(self, name: str) -> None:
        """Drop all trace of another origin."""
        if name != self.name and name in self.entries:
            del self.entries[name]
            self.changes += 1

    def publish(self, data: "bytes | None") -> None:
        """Replace this node's own term. It is read as peers will read it, so that all sum the same numbers."""
        own, term = self.own, None
        if data is None and own.term is None:
            return
        try:
            if data:
                term = read_term(self._reader(self._frame + data), self.name, own.boot, own.seq + 1, self.layout)
        except wire.BadMessage:
            self._count("own term out of range")
        self._count_change(own.term, term)
        own.term, own.seq, own.due = term, own.seq + 1, True
        if not term:
            self._restart(own.boot + 1)  # peers drop a term when its origin starts afresh without one

    def _restart(self, boot: int) -> None:
        own = self.own
        own.boot, own.seq, own.due = min(boot, _LAST_BOOT), 0, True
        if own.term:
            own.term.boot, own.term.seq = own.boot, 1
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

    def decode(self, payload: bytes) -> "tuple[str, list[tuple], list[Term]]":
        """A message's sender, beats and terms. Raises BadMessage."""
        reader, beats, terms = self._reader(payload), [], []
        while not reader.done():
            flags = reader.take(1)[0]
            if flags > NAMED | WITH_TERM:
                raise wire.BadMessage(wire.MALFORMED)
            origin = reader.name() if flags & NAMED else reader.sender
            boot, beat, held, age = reader.unpack(_BEAT)
            beats.append((origin, boot, beat, held, age))
            if flags & WITH_TERM:
                terms.append(read_term(reader, origin, boot, held, self.layout))
        return reader.sender, beats, terms

    def apply(self, sender: str, beats: "list[tuple]", terms: "list[Term]") -> None:
        """Take in a decoded message."""
        if sender == self.name:
            return  # a broker echoes what a node publishes
        for beat in beats:
            self._hear_beat(sender, *beat)
        for term in terms:
            self._hear_term(term)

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
        """Send a term again to a peer that lacks it, unless the two messages may just have crossed."""
        if held < entry.held() and entry.sent_in < self.own.beat:
            entry.due = True

    def _hear_term(self, term: Term) -> None:
        if term.origin == self.name:
            return
        entry = self.entries.get(term.origin)  # the term's own record has made it, if it is alive
        if entry is not None and entry.boot == term.boot and entry.age <= self.expiry and term.seq > entry.held():
            self._count_change(entry.term, term)
            entry.term, entry.seq, entry.due = term, max(entry.seq, term.seq), self.relay

    def _count_change(self, old: "Term | None", new: "Term | None") -> None:
        self.changes += 1
        if old and new and old.basis(self.layout) == new.basis(self.layout):
            self.news += 1

    def grow_older(self) -> None:
        """Begin a round: the terms of origins that have been quiet for too long expire."""
        self.own.beat += 1
        for entry in self.entries.values():
            if entry is not self.own and entry.age <= self.expiry:
                entry.age += 1
                if entry.age > self.expiry:
                    entry.term = None
                    self.changes += 1

    def messages(self) -> "list[bytes]":
        """End a round: this node's beat, the terms that are due, and the beats that others need from it."""
        records: list[bytes] = []
        messages, size = [], 0
        for name, entry in self.entries.items():
            alive = entry.age <= self.expiry
            # A relay tells of everyone. Otherwise a beat about another origin is a request for its term.
            wanted = alive and (self.relay or entry.held() < entry.seq)
            if not (wanted or entry is self.own or name in self._corrections):
                continue
            flags, origin = (0, b"") if entry is self.own else (NAMED, wire.pack_name(name))
            age = max(entry.age - 1, 0) if alive else 255
            record = origin + struct.pack(_BEAT, entry.boot, entry.beat, entry.held(), age)
            if entry.due and entry.term:
                flags, record = flags | WITH_TERM, record + entry.term.data
                entry.sent_in = self.own.beat
            entry.due, record = False, bytes([flags]) + record
            if records and size + len(record) > BATCH:
                messages.append(self._frame + b"".join(records))
                records, size = [], 0
            records.append(record)
            size += len(record)
        self._corrections = []
        return messages + [self._frame + b"".join(records)]
