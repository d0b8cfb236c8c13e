import pytest

from tests.support.redis import Redis


@pytest.fixture
def server(tmp_path):
    with Redis(tmp_path / "redis") as running:
        yield running


@pytest.fixture(params=["sqlite", "redis"])
def each_home(request, home):
    """The home folder of a model in each store."""
    return home if request.param == "sqlite" else request.getfixturevalue("server").make_home(home)
