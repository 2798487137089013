import pytest

import oncodrift as package


@pytest.fixture(scope="session")
def cohort():
    return package.simulate(samples=70, genes=80, classes=3)


@pytest.fixture(scope="session")
def model(cohort):
    return package.train(cohort[:50])
