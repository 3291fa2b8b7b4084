"""Each constant of the default method names a test, which fails when that constant is switched off."""

import importlib
import re
import sys
from pathlib import Path

import pytest

from gossipfit_core.robust import constants

NAMED = {
    name: test for test, name in re.findall(r"(test_\w+)\n([A-Z_]+) =", Path(constants.__file__).read_text("utf-8"))
}
MODULES = ["shared.test_now"]
MODULES += [f"host.test_{name}" for name in ("track", "young_fleet", "shared_events", "robustness")]
NEVER = 1e9
OFF = {
    **dict.fromkeys(("GATE", "OFFSET_MEMORY", "NOISE_MEMORY", "WANDER_MEMORY", "CLIP", "NOISY", "LEAD"), NEVER),
    **dict.fromkeys(("SHARED", "FAR", "DISAGREE", "HOPELESS", "REVISIONS", "ENTANGLED"), NEVER),
    **dict.fromkeys(("ORDINARY", "ACCURACY", "STUCK_STEPS", "FALSE_ALARM", "DROP_COST", "NEAR_FLEET", "GRADUAL"), 0),
    **dict.fromkeys(("GAIN", "LAG", "MENDED"), 0),
    **dict.fromkeys(("STRIKES", "SETTLING", "REPEATS"), 1),
    **dict.fromkeys(("DECISIVE", "MOVED", "ALIKE_COST"), -NEVER),
    **dict.fromkeys(("FEWEST_DOF", "ALIKE_SPREADS"), 1 / NEVER),
    "STUCK_RUN": 2,
}


@pytest.mark.parametrize("name", [name for name in vars(constants) if name.isupper()])
def test_its_test_fails_without_it(name, monkeypatch):
    [test] = [
        vars(module)[NAMED[name]] for module in map(importlib.import_module, MODULES) if NAMED[name] in vars(module)
    ]
    for step in Path(constants.__file__).parent.glob("[a-z]*.py"):
        importlib.import_module(f"gossipfit_core.robust.{step.stem}")
    for module in [module for key, module in sys.modules.items() if key.startswith("gossipfit")]:
        if vars(module).get(name) is vars(constants)[name] and module is not constants:
            monkeypatch.setattr(module, name, OFF[name])
    with pytest.raises(AssertionError):
        test()
