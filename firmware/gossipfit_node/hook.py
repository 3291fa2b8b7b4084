"""Runs the user's `on_round(node)`. Nothing that it raises stops the node, but for Ctrl-C."""

import math

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from gossipfit_node.app import App


class View:
    """What `on_round` is given. docs/unattended.md describes each attribute."""

    def __init__(self, app: "App") -> None:
        model, answer = app.config.model, app.core.estimate
        self.name, self.online, self.log = app.config.name, app.link.online, app.log
        self.status, self.faulty_nodes = answer.status, list(answer.faulty)
        self.coef = None if answer.coef is None else model.named(answer.coef)
        self.stderr = None if answer.stderr is None else model.named(answer.stderr)
        verdict = answer.verdicts.get(self.name)
        self.verdict = verdict.state if verdict else None
        self.reason = verdict.reason(model.responses) if verdict else None
        self.faulty = self.name in answer.faulty
        self.values = dict(app.latest)
        self.values.update(app.config.constants)
        self.alone = bool(answer.now) and not answer.now.others
        _, values, errors = app.now()
        self.fitted = self.fitted_stderr = None
        if values != [None] * len(values):
            # NaN, since a hook that compared None with its limit would raise, and leave a heater as it was.
            self.fitted, self.fitted_stderr = [
                {name: math.nan if x is None else x for name, x in zip(model.responses, own)}
                for own in (values, errors)
            ]


class Hook:
    """The module is imported once, at the start, so that it can put its outputs in a safe state."""

    def __init__(self, app: "App", module: str) -> None:
        self._app = app
        self._on_round = self._attempt(lambda: __import__(module).on_round)

    def run(self) -> None:
        if self._on_round:
            self._attempt(self._on_round, View(self._app))

    def _attempt(self, call: "Any", *arguments: "Any") -> "Any":
        try:
            return call(*arguments)
        except (Exception, SystemExit) as error:  # noqa: BLE001 - the user's code may raise anything
            self._app.tally.add("hook failed")
            self._app.log("the hook failed: %s: %s" % (type(error).__name__, error))
            return None
