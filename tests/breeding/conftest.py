import pytest

from tests.breeding.support import Nursery


@pytest.fixture(scope="session")
def lines():
    return Nursery.random(inbred=True)


@pytest.fixture(scope="session")
def model(lines):
    return lines.fit(map=lines.map)


@pytest.fixture(scope="session")
def herd():
    return Nursery.random(inbred=False)


@pytest.fixture(scope="session")
def herd_model(herd, tmp_path_factory):
    import dgp

    vcf = herd.write_vcf(tmp_path_factory.mktemp("herd") / "herd.vcf")
    return dgp.fit(vcf, herd.phenotypes, "y", map=herd.map)
