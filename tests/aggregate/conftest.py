import json
import sys

import pytest

from terraloop.cli import main


class Command:
    """The real command line, run in an empty folder."""

    def __init__(self, monkeypatch, capsys):
        self.monkeypatch, self.capsys = monkeypatch, capsys

    def _exit(self, arguments):
        self.monkeypatch.setattr(sys, "argv", ["terraloop", "aggregate", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code

    def screen(self, *arguments):
        assert self._exit(arguments) == 0
        return self.capsys.readouterr().out

    def report(self, *arguments):
        return json.loads(self.screen(*arguments, "--json"))

    def error(self, *arguments):
        message = self._exit(arguments)
        assert str(message).startswith("error: ")
        return message


@pytest.fixture
def aggregate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Command(monkeypatch, capsys)
