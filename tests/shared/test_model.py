import math

import pytest

from gossipfit_core.model_reader import read_model

PLAIN = {
    "responses": ["température", "humidity"],
    "terms": [
        {"name": "Intercept", "factors": []},
        {"name": "daily_sin2", "factors": [["sin", 2]]},
        {"name": "x:y", "factors": [["column", "x"], ["column", "y"]]},
        {"name": "trend", "factors": [["trend"]]},
    ],
    "utc_offset": 3600,
    "origin": 1079740800,
}
TIME = 1079740800 + 86400 + 2 * 3600  # 03:00 local time, on the second day
ROW = [1, 1, -6, 1 + 2 / 24]


def with_factor(factor):
    return {**PLAIN, "terms": [{"name": "t", "factors": [factor]}]}


def test_the_dense_form_is_response_major():
    model = read_model(PLAIN)
    H = model.dense(model.row(TIME, {"x": 2, "y": -3}))
    assert [pytest.approx(ROW + [0] * 4), pytest.approx([0] * 4 + ROW)] == H
    assert (model.channels, model.coefs, model.columns, model.timed) == (2, 8, ["x", "y"], True)


@pytest.mark.parametrize("change", [{"x": None}, {"x": math.inf}, {"x": "2"}, {"x": 1e200, "y": 1e200}])
def test_no_row_without_every_regressor(change):
    assert read_model(PLAIN).row(TIME, {"x": 2, "y": 3, "humidity": 40, **change}) is None


def test_named_keeps_non_finite_numbers_out():
    named = read_model(PLAIN).named([0, 1, 2, 3, 4, math.nan, 6, 7])
    assert named["humidity"] == {"Intercept": 4, "daily_sin2": None, "x:y": 6, "trend": 7}


def test_id_changes_exactly_when_the_meaning_does():
    changes = [{}, {"origin": 0}, {"utc_offset": 0}, {"responses": ["humidity", "température"]}]
    assert len({read_model({**PLAIN, **change}).id for change in changes}) == len(changes)
    untimed = with_factor(["column", "x"])
    assert read_model(untimed).id == read_model({**untimed, "origin": 5, "utc_offset": 0}).id


@pytest.mark.parametrize(
    ("plain", "words"),
    [
        ("y ~ x", "an object"),
        ({**PLAIN, "responses": []}, "list of responses"),
        ({**PLAIN, "responses": ["a", "a"]}, "a appears twice"),
        ({**PLAIN, "terms": [{"factors": []}]}, "name is text"),
        ({**PLAIN, "terms": PLAIN["terms"] * 17}, "at most 64 terms"),
        ({**PLAIN, "origin": 1.5}, "whole number"),
        (with_factor(["log", "x"]), "term t has a factor"),
        (with_factor(["cos", 0]), "term t has a factor"),
        (with_factor([]), "term t has a factor"),
    ],
)
def test_a_bad_model_is_refused_in_words(plain, words):
    with pytest.raises(ValueError, match=words):
        read_model(plain)
