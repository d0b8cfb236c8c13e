import pytest

from tests.support.daemon import Daemon, train


@pytest.fixture
def daemon(home):
    """A daemon with its defaults, on a trained model."""
    train(home)
    with Daemon(home) as running:
        yield running
    assert "Traceback" not in running.log()
