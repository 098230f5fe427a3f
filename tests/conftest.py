import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which are not ours to ship."""
    if not os.environ.get("TERRALOOP_DATA"):
        pytest.skip("set TERRALOOP_DATA to the folder of real imagery and crowd answers")
    return Path(os.environ["TERRALOOP_DATA"]).resolve()
