"""Runs the user's `on_round(node)`. Nothing that it raises stops the node, but for Ctrl-C."""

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
        self.fitted = None
        row = model.row(app.source.time, self.values) if app.source.timed or not model.timed else None
        if answer.coef is not None and row is not None:
            self.fitted = {
                response: sum([x * answer.coef[i * len(row) + j] for j, x in enumerate(row)])
                for i, response in enumerate(model.responses)
            }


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
