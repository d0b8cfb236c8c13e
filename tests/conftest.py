"""Fixtures that every test shares. Plain helpers are in `tests/support`."""

import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.programs import missing

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A scratch home folder, so that no test can reach a real model."""
    folder = tmp_path / "home"
    monkeypatch.setenv("SPAMFILTER_HOME", str(folder))
    monkeypatch.delenv("SPAMFILTER_STORE", raising=False)
    return folder


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """Give the folder of a public set by name, unpacking its archive if need be."""
    unpacked = tmp_path_factory.mktemp("corpora")

    def find(name):
        source = Path(os.environ.get("SPAMFILTER_CORPORA", "corpora/public")).absolute()
        for folder in (source / name, unpacked / name):
            if folder.is_dir():
                return folder
        archive = source / f"{name}.tar.xz"
        if not archive.exists():
            missing(f"the {name} set is not in SPAMFILTER_CORPORA ({source})")
        with tarfile.open(archive) as tar:
            tar.extractall(unpacked)  # Debian 12 has a Python without `filter=`.
        return unpacked / name

    return find
