"""Coverage-guided fuzzing of the readers in label_configs. It needs `pip install atheris`."""

import argparse
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["label_configs", "PIL.PngImagePlugin", "PIL.ImageFile"]):
    from tests.support.fuzzing import SEEDS

TARGETS = {target.__name__: target for target in SEEDS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--megabytes", type=int, default=512)
    options = parser.parse_args()
    target, corpus = TARGETS[options.target], tempfile.mkdtemp(prefix="corpus-")
    Path(corpus, "seed").write_bytes(SEEDS[target])
    limits = [f"-max_total_time={options.seconds}", f"-rss_limit_mb={options.megabytes}"]
    atheris.Setup(["fuzz", corpus, *limits, "-timeout=10", "-seed=1"], target)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
