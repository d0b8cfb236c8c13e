import time

import pytest

from tests.support.person import Person


@pytest.fixture
def person(tmp_path, home):
    return Person(tmp_path, home)


@pytest.fixture
def pass_days(monkeypatch):
    """Move the clock forward, for commands that run in this process."""

    def forward(days):
        clock = time.time
        monkeypatch.setattr(time, "time", lambda: clock() + days * 86_400)

    return forward
