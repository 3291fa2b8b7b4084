"""What the fleet's answer gives back to the local step."""

from .arrays import Array


class Hint:
    """What a node takes from the fleet: its ``coef`` (d,), and the ``noise`` (p,) of a typical one of its ``nodes``.

    ``cov`` is the covariance of ``coef``, if known. ``shape_share`` says how much of the difference between nodes'
    curves is real rather than noise.
    """

    def __init__(
        self, coef: Array, noise: Array, nodes: int, cov: "Array | None" = None, shape_share: float = 0.0
    ) -> None:
        self.coef, self.noise, self.nodes, self.cov, self.shape_share = coef, noise, nodes, cov, shape_share
