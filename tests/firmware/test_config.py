import json

import pytest

from gossipfit_node.__main__ import main
from support.nodes import settings


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"v": 2}, "v must be 1"),
        ({"name": "é" * 33}, "name must be text of 1 to 64 bytes"),
        ({"neighbors": []}, "no setting called neighbors"),
        ({"neighbours": "b"}, "neighbours must be a list"),
        ({"method": "paper"}, "roster must be a list"),
        ({"broker": {"host": "a..b"}}, "broker.host"),
        ({"broker": {"host": "127.0.0.1", "port": "1883"}}, "port must be a whole number"),
        ({"broker": {"host": "127.0.0.1", "password": "hunter2"}}, "username must be given with a password"),
        ({"broker": {"host": "127.0.0.1", "tls": True}}, "broker.ca must be given"),
        ({"broker": {"host": "127.0.0.1", "ca": "ca.der"}}, "broker.ca must be given"),
        ({"broker": {"host": "127.0.0.1", "tls": True, "ca": "ca.der"}}, "cannot read ca.der"),
        ({"wifi": {"password": "hunter2"}}, "wifi must be an object with an ssid"),
        ({"time_server": {}}, "time_server.host must be"),
        ({"model": "y ~ x"}, "a model is an object"),
        ({"model": {"responses": list("abcdefghi"), "terms": [{"name": "1", "factors": []}]}}, "1 to 8 channels"),
        ({"constants": {"x": "north"}}, "constants must be"),
        ({"round_s": 0}, "round_s must be"),
        ({"window": 10**9}, "window must be"),
        ({"sensors": [{"driver": "sonar"}]}, "no sensor driver called sonar"),
        ({"sensors": [{"driver": "replay"}]}, "samples.jsonl"),
    ],
)
def test_a_wrong_setting_is_named_and_nothing_is_written(tmp_path, capsys, change, words):
    (tmp_path / "config.json").write_text(json.dumps({**settings("a", 1883), **change}))
    assert main([str(tmp_path)]) == 2
    message = capsys.readouterr().err
    assert words in message and "hunter2" not in message
    assert [path.name for path in tmp_path.iterdir()] == ["config.json"]


def test_a_missing_file_and_a_broken_file_get_different_messages(tmp_path, capsys):
    assert main([str(tmp_path)]) == 2
    assert "cannot read" in capsys.readouterr().err
    (tmp_path / "config.json").write_text("{")
    assert main([str(tmp_path)]) == 2
    assert "is not JSON" in capsys.readouterr().err
