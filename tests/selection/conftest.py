import logging

import pytest

import dgp
from tests.selection.support import Chip


@pytest.fixture(autouse=True)
def logging_as_it_was():
    logger = logging.getLogger("dgp")
    handlers, level = logger.handlers, logger.level
    yield
    logger.handlers = handlers
    logger.setLevel(level)


@pytest.fixture(scope="session")
def training(tmp_path_factory):
    """The first 100 lines: their open genotypes, and their phenotypes."""
    chip, folder = Chip.random().samples(slice(100)), tmp_path_factory.mktemp("training")
    return dgp.open_genotypes(chip.write(folder / "training.bed")), chip.phenotypes()


@pytest.fixture(scope="session")
def chip():
    """The other 31."""
    return Chip.random().samples(slice(100, None))


@pytest.fixture(scope="session")
def candidates(chip, tmp_path_factory):
    return chip.write(tmp_path_factory.mktemp("candidates") / "candidates.bed")


@pytest.fixture(scope="session")
def model(training):
    return dgp.fit(*training, covariates="sex")


@pytest.fixture(scope="session")
def ranked(model, candidates):
    return model.predict(candidates)
