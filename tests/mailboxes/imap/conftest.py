import uuid

import pytest

from tests.support.dovecot import PASSWORD, Dovecot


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
def password_command(home):
    home.mkdir()
    (home / "config.toml").write_text(f'imap_password_command = "echo {PASSWORD}"\n')


@pytest.fixture(autouse=True)
def no_system_keyring(monkeypatch):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
