"""A central fit in the JSON shape that `fit`, `validate`, `replay` and `demo` share."""

from typing import Any

from gossipfit.formula import Design
from gossipfit.result import FitResult


def fit_json(design: Design, result: FitResult, rows: int) -> dict[str, Any]:
    """The fit of a design that was made from `rows` rows. A number with no answer is None."""
    return {
        "status": result.status,
        "converged": bool(result.converged),
        "coef": design.named(result.coef),
        "stderr": design.named(result.stderr),
        "faulty_nodes": [str(name) for name in result.faulty_nodes],
        "verdicts": {str(name): {"state": node.verdict, "reason": node.reason} for name, node in result.nodes.items()},
        "rows_used": design.rows_used,
        "rows_skipped": rows - design.rows_used,
        "outliers": int(result.outlier.sum()),
    }
