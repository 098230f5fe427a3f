import sys

import pytest

from terraloop import cli


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """The command in this process, from a scratch folder. Gives what it printed, or its error."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["terraloop", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        output = capsys.readouterr().out
        assert bool(stopped.value.code) == fails, stopped.value.code
        return stopped.value.code if fails else output

    return run
