import pytest

from tests.support.lessons import samples, trained


@pytest.fixture(scope="package")
def model():
    return trained(40, samples(0, 12), samples(1, 6))
