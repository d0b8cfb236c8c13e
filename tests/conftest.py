"""Fixtures that every test shares. Plain helpers are in `tests/support`."""

import pytest
from hypothesis import settings

from tests.support.corpora import SOURCE, find_set
from tests.support.programs import missing
from tests.support.redis import Redis

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A scratch home folder, so that no test can reach a real model or keyring."""
    folder = tmp_path / "home"
    monkeypatch.setenv("SPAMFILTER_HOME", str(folder))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    monkeypatch.delenv("SPAMFILTER_STORE", raising=False)
    return folder


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Give the folder of a public set by name, unpacking its archive if need be."""
    unpacked = tmp_path_factory.mktemp("corpora")

    def find(name):
        return find_set(name, unpacked) or missing(
            f"{name} is not in SPAMFILTER_CORPORA ({SOURCE})"
        )

    return find


@pytest.fixture
def server(tmp_path):
    with Redis(tmp_path / "redis") as running:
        yield running


@pytest.fixture(params=["sqlite", "redis"])
def each_home(request, home):
    """The home folder of a model in each store."""
    return home if request.param == "sqlite" else request.getfixturevalue("server").make_home(home)
