import uuid
from contextlib import ExitStack

import pytest

from spamfilter.config import Config
from spamfilter.mailboxes import open_mailbox
from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.imap_proxy import ImapProxy


@pytest.fixture(scope="session")
def dovecot():
    with Dovecot("auth_mechanisms = plain xoauth2") as server:
        yield server


@pytest.fixture
def user():
    return uuid.uuid4().hex


@pytest.fixture
def client(dovecot, user):
    """The user's own mail program."""
    with dovecot.client(user) as client:
        yield client


@pytest.fixture
def proxy(dovecot):
    with ImapProxy(dovecot) as proxy:
        yield proxy


@pytest.fixture
def opened(proxy, user, home):
    """Opens a PATH until the test ends: by default, the user's inbox behind the proxy."""
    config = Config(imap_password_command=f"echo {PASSWORD}")
    with ExitStack() as stack:
        yield lambda path=None: stack.enter_context(
            open_mailbox(str(path or proxy.url(user)), str(home), config)
        )


@pytest.fixture
def password_command(home):
    home.mkdir()
    (home / "config.toml").write_text(f'imap_password_command = "echo {PASSWORD}"\n')


@pytest.fixture(autouse=True)
def no_system_keyring(monkeypatch):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
