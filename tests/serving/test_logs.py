import json
import subprocess
import sys

import pytest

from terraloop.serving.logs import Redactor

ENVIRONMENT = {"LABEL_STUDIO_API_KEY": "their-key", "A_URL": "redis://:p%40ssword@host/0"}


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("key their-key, password p@ssword or ours-too", "key #, password # or #"),
        ("postgresql://ann:a@b@db.example/x is down", "postgresql://#@db.example/x is down"),
        ("'https://x.example/a.tif?sig=abc&se=2030' 403", "'https://x.example/a.tif?#' 403"),
        ("GET /user/signup/?token=Zx9 200", "GET /user/signup/?# 200"),
        (f"Exception on /tiles/{'3f' * 16}/after.png", "Exception on /tiles/#/after.png"),
        ("Authorization: Basic dGVycmFsb29wOnNlY3JldA==", "Authorization: Basic #"),
        ("refresh eyJhbGciOiJIUzI1NiJ9.e30.c2ln expired", "refresh # expired"),
        ("Token expired? ann@x.example, http://host:80/a", None),
    ],
)
def test_secrets_are_hidden_and_the_rest_is_kept(text, kept):
    assert Redactor(ENVIRONMENT, ["ours-too"])(text) == (kept or text).replace("#", "[hidden]")


def test_every_line_is_json_even_of_a_crash_and_repeats_are_dropped():
    program = """if True:
        import logging, warnings
        from terraloop.serving import logs
        logs.REPEAT_SECONDS = 10**12
        logs.start_logging("sync", ["open" + "-sesame"])
        for _ in range(3):
            logging.getLogger("sync").info("Two\\nlines", extra={"fields": {"job": "pull"}})
        warnings.warn("old")
        raise ValueError("open" + "-sesame")
    """
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True).stderr
    told, warned, crashed = map(json.loads, printed.splitlines())
    assert (told["message"], told["job"], told["process"]) == ("Two\nlines", "pull", "sync")
    assert (warned["level"], crashed["level"]) == ("warning", "critical")
    assert crashed["traceback"].endswith("ValueError: [hidden]")
