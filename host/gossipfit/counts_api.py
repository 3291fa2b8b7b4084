"""`gossipfit.fit_counts`, apart from api.py because its integrals are slow to import."""

from gossipfit.api import returning
from gossipfit.counts import fitting
from gossipfit.counts.result import CountsFit
from gossipfit.views import counts_text


class CountsResult(CountsFit):
    """What `fit_counts` returns."""

    def summary(self) -> str:
        """The fit in words, with a table of the coefficients."""
        return counts_text.describe(self)

    __repr__ = summary


fit_counts = returning(CountsResult, fitting.fit_counts)
