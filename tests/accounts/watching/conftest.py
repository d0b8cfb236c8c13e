import pytest

from tests.support.dovecot import Dovecot
from tests.support.folders import command
from tests.support.imap_proxy import ImapProxy
from tests.support.watcher import ImapUser, use_password_file


@pytest.fixture(autouse=True)
def user_folder(tmp_path, monkeypatch):
    """The user's directory, so that no real unit can be found or written."""
    (folder := tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return folder


@pytest.fixture(scope="session")
def dovecot():
    with Dovecot("auth_mechanisms = plain xoauth2") as server:
        yield server


@pytest.fixture
def proxy(dovecot):
    with ImapProxy(dovecot) as proxy:
        yield proxy


@pytest.fixture
def password(home):
    return use_password_file(home)


@pytest.fixture
def ann(dovecot, proxy, password):
    """Someone who has run `init` on an account behind the proxy."""
    user = ImapUser(dovecot, proxy)
    command("init", user.url, "--yes")
    return user
