import pytest


@pytest.fixture(scope="session")
def one_fault(rig):
    return rig.scenario("one_fault")
