"""The verdict on a node, and its evidence in words."""

HEALTHY = "healthy"
SILENT = "silent"
NOISY = "noisy"
BIASED = "biased"
STUCK = "stuck"

# Findings, from least to most grave: the state that each implies and its words.
_FINDINGS = {
    "agrees": (0, HEALTHY, "agrees with the fleet"),
    "warming": (1, HEALTHY, "not judged: the data cannot fix the model yet"),
    "few": (1, HEALTHY, "too few nodes to tell"),
    "left out": (
        2,
        HEALTHY,
        "differs from the others and is left out, but there are too few nodes to tell if it is faulty",
    ),
    "missing": (3, SILENT, "%s has no readings"),
    "gone": (3, SILENT, "has no current data"),
    "glitches": (4, NOISY, "%d of %d samples are outliers"),
    "astray": (4, NOISY, "the latest %d samples are all outliers"),
    "noise": (5, NOISY, "%s scatters by %.3g, where a typical node does by %.3g"),
    "shape": (6, BIASED, "%s does not follow the fleet's curve, which suggests a wrong gain or a drift"),
    "offset": (7, BIASED, "%s is off by %+.3g, where nodes differ by about %.2g"),
    "run": (8, STUCK, "%s has not changed for %d samples, longer than its resolution can explain"),
}


class Verdict:
    """One finding per channel, each a key of ``_FINDINGS`` followed by its figures.

    ``channels`` holds their states and ``state`` the gravest. ``since`` is when that began, if known.
    """

    def __init__(self, findings: "list[tuple]", since: "int | None" = None) -> None:
        self.findings, self.since = findings, since
        self.channels = [_FINDINGS[finding[0]][1] for finding in findings]
        self.state = max([_FINDINGS[finding[0]] for finding in findings])[1]
        self.faulty = self.state in (BIASED, STUCK)

    def reason(self, channel_names: "list[str]") -> str:
        """The evidence in words."""
        gravest = max([_FINDINGS[finding[0]][0] for finding in self.findings])
        sentences: list[str] = []
        for name, finding in zip(channel_names, self.findings):
            rank, _, words = _FINDINGS[finding[0]]
            sentence = words % ((name,) + finding[1:] if words.startswith("%s") else finding[1:])
            if (rank >= 2 or rank == gravest) and sentence not in sentences:
                sentences.append(sentence)
        return "; ".join(sentences)


def uniform(finding: str, channels: int) -> Verdict:
    """The same finding, one without figures, in every channel."""
    return Verdict([(finding,)] * channels)
