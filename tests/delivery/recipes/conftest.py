import pytest

from tests.support.accounts import install_copy, public_folder
from tests.support.daemon import train


@pytest.fixture(scope="session")
def installed():
    """An installation that every account can run."""
    with public_folder() as prefix:
        install_copy(prefix)
        yield prefix


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A trained home folder, to be copied."""
    folder = tmp_path_factory.mktemp("model")
    train(folder)
    return folder
