import pytest

from tests.pedigrees.herd import Herd


@pytest.fixture(scope="session")
def herd():
    return Herd()
