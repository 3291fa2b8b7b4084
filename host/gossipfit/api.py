"""The calls and results of `import gossipfit`. A result here is a fit with its views."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from gossipfit.regression import fitting
from gossipfit.regression.result import Fit
from gossipfit.views import fit_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def returning(kind: type[_Result], call: Callable[_Arguments, Any]) -> Callable[_Arguments, _Result]:
    """The same call, with its result made into a subclass that adds views."""

    @functools.wraps(call)
    def converted(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        result = call(*arguments, **keywords)
        return kind(**{field.name: getattr(result, field.name) for field in fields(result)})

    return converted


class FitResult(Fit):
    """What `fit` returns."""

    def summary(self) -> str:
        """The coefficients, the verdicts and the events, as text."""
        return fit_text.describe(self)

    def plot(self) -> "Figure":
        """The model over the data, and a map of the outliers by node."""
        from gossipfit.views.fit_plot import draw

        return draw(self)

    __repr__ = summary


fit = returning(FitResult, fitting.fit)
