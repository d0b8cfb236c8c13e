import pytest

from tests.support.person import Person
from tests.support.terminal import Terminal


@pytest.fixture
def person(tmp_path, home):
    return Person(tmp_path, home)


@pytest.fixture
def terminal():
    with Terminal() as opened:
        yield opened
