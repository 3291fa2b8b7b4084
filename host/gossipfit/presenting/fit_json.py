"""A central fit in the JSON shape that `fit`, `validate`, `replay` and `demo` share."""

from typing import Any

from gossipfit.formulas.design import Design
from gossipfit.mdl.result import FitResult
from gossipfit.mdl.verdict_words import natural, verdict_of


def fit_json(design: Design, result: FitResult, rows: int) -> dict[str, Any]:
    """The fit of a design that was made from `rows` rows. A number with no answer is None."""
    verdicts = {str(label): verdict_of(result, label) for label in sorted(result.nodes, key=natural)}
    return {
        "status": result.status,
        "converged": bool(result.converged),
        "coef": design.named(result.coef),
        "stderr": design.named(result.stderr),
        "faulty_nodes": [str(name) for name in result.faulty_nodes],
        "verdicts": {name: {"state": state, "reason": reason} for name, (state, reason) in verdicts.items()},
        "rows_used": design.rows_used,
        "rows_skipped": rows - design.rows_used,
        "outliers": int(result.outlier.sum()),
    }
