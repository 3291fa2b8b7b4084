"""What the fleet's answer gives back to the local step."""

from .arrays import Array, count, np

MOVED = 1e-3  # per sample, the squared standard errors of a node's own by which θ must move to call for a new term


class Hint:
    """What a node takes from the fleet: its ``coef`` (d,), and the ``noise`` (p,) of a typical one of its ``nodes``.

    ``cov`` is the covariance of ``coef``, if known. ``shape_share`` says how much of the difference between nodes'
    curves is real rather than noise.
    """

    def __init__(
        self, coef: Array, noise: Array, nodes: int, cov: "Array | None" = None, shape_share: float = 0.0
    ) -> None:
        self.coef, self.noise, self.nodes, self.cov, self.shape_share = coef, noise, nodes, cov, shape_share


class Basis:
    """The ``hint`` that a term of so many ``samples`` was made with, and its equations for the slopes there."""

    def __init__(self, hint: "Hint | None", slopes: Array, samples: int) -> None:
        self._hint, self._slopes, self._samples = hint, slopes, samples

    def outdated(self, hint: Hint) -> bool:
        """Whether the fleet has moved enough since to change the term."""
        old = self._hint
        if old is None or (old.cov is None and hint.cov is not None):
            return True
        move = np.clip(np.dot(self._slopes, hint.coef - old.coef), -1e9, 1e9)
        return (
            float(np.dot(move, move)) > MOVED * max(self._samples, 20)
            or count(abs(hint.noise - old.noise) > old.noise * 0.5) > 0
            or abs(hint.shape_share - old.shape_share) > 0.15
        )
