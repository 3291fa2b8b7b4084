"""The verdict on a node: its state, the evidence for it, and since when. Words are made from the evidence."""

HEALTHY = "healthy"
NOT_JUDGED = "not judged"
LEFT_OUT = "left out"
SILENT = "silent"
NOISY = "noisy"
BIASED = "biased"
STUCK = "stuck"

# Findings, from least to most grave: the state that each implies and its words.
_FINDINGS = {
    "agrees": (0, HEALTHY, "agrees with the fleet"),
    "warming": (1, NOT_JUDGED, "the data cannot fix the model yet"),
    "few": (1, NOT_JUDGED, "too few nodes to tell"),
    "no majority": (1, NOT_JUDGED, "there is no trustworthy majority to compare it with"),
    "paper": (1, NOT_JUDGED, "the paper's method judges no nodes"),
    "missing": (2, SILENT, "%s has no readings"),
    "gone": (2, SILENT, "has no current data"),
    "left out": (3, LEFT_OUT, "%s differs from the others and is left out, but not by enough to call it faulty"),
    "noise": (4, NOISY, "%s scatters by %.3g, where a typical node does by %.3g"),
    "shape": (5, BIASED, "%s does not follow the fleet's curve, which suggests a wrong gain or a drift"),
    "offset": (6, BIASED, "%s is off by %+.3g, far more than the other nodes differ"),
    "moved": (7, BIASED, "%s is off by %+.3g from where it usually stands in the fleet"),
    "constant": (8, STUCK, "%s is the same in all %d samples, while the other nodes' varies"),
    "stuck": (8, STUCK, "%s stays at %.6g while the fleet's value moves"),
}


class Verdict:
    """``evidence`` has a finding for each channel: a key of ``_FINDINGS``, followed by its figures.

    ``channels`` holds their states and ``state`` the gravest. ``since`` is when that began, if known.
    """

    def __init__(self, evidence: "list[tuple]", since: "int | None" = None) -> None:
        self.evidence, self.since = evidence, since
        self.channels = [state_of(finding) for finding in evidence]
        self.state = state_of(gravest(evidence))
        self.faulty = self.state in (BIASED, STUCK)

    def reason(self, channel_names: "list[str]") -> str:
        """The evidence in words."""
        sentences: list[str] = []
        for name, finding in zip(channel_names, self.evidence):
            rank, state, words = _FINDINGS[finding[0]]
            sentence = words % ((name,) + finding[1:] if words.startswith("%s") else finding[1:])
            if (rank >= 2 or state == self.state) and sentence not in sentences:
                sentences.append(sentence)
        return "; ".join(sentences)

    def plain(self, channel_names: "list[str]") -> dict:
        """The verdict as every message and JSON result gives it."""
        evidence = dict(zip(channel_names, self.evidence))
        return {"state": self.state, "reason": self.reason(channel_names), "evidence": evidence, "since": self.since}


def state_of(finding: tuple) -> str:
    """The state that a finding implies."""
    return _FINDINGS[finding[0]][1]


def gravest(findings: "list[tuple]") -> tuple:
    """The first of the gravest findings."""
    return max(findings, key=lambda finding: _FINDINGS[finding[0]][0])


def uniform(finding: str, channels: int) -> Verdict:
    """The same finding, one without figures, in every channel."""
    return Verdict([(finding,)] * channels)


def combined(compared: "tuple | None", pooled: "tuple | None") -> tuple:
    """One channel's finding, from the comparison of moments where that has one, and otherwise from the window.

    Weather can make a window look wrong, so against the comparison it can only leave a node out.
    """
    if compared is None or pooled is None:
        return compared or pooled or ("few",)
    return ("left out",) if compared[0] == "agrees" and state_of(pooled) in (LEFT_OUT, BIASED) else compared
