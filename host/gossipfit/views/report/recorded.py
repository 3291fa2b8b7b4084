"""The report on a recorded fleet: turns a recording and its validation into views."""

from collections import defaultdict

from gossipfit.fleet.refit import refit_all
from gossipfit.fleet.validation import Validation
from gossipfit.recording.reader import Recording
from gossipfit.views.report.page import render
from gossipfit.views.report.views import BoardView, FitView, FleetView
from gossipfit.views.validation_text import notes


def render_recording(title: str, recording: Recording, validation: Validation) -> str:
    """Return the report on a fleet, as HTML."""
    return render(title, _fit_view(recording, validation), _fleet_view(recording, validation), validation.counts)


def _fit_view(recording: Recording, validation: Validation) -> FitView:
    """The host's side: its refit or, if no board could be checked, its fit to everything that was recorded."""
    timed = all(info.get("timed", True) for info in recording.infos().values())
    refit = validation.reference or validation.overall or refit_all(recording)
    return FitView(refit.design, refit.result, refit.node, timed)


def _fleet_view(recording: Recording, validation: Validation) -> FleetView:
    """Each board's gap to the host's final answer, at every round in which its estimate changed."""
    gaps: dict[str, dict[int, float]] = defaultdict(dict)
    if refit := validation.reference:
        for estimate in recording.estimates():
            if (gap := refit.gap(estimate["coef"])) is not None:
                gaps[estimate["node"]][estimate["round"]] = gap
    boards = {
        name: BoardView(board.gap_se, board.faulty_nodes, board.runtime, list(gaps[name]), list(gaps[name].values()))
        for name, board in validation.nodes.items()
    }
    return FleetView(boards, validation.agree, validation.cannot_check, notes(validation))
