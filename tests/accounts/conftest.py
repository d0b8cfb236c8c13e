import time
import uuid
from contextlib import ExitStack
from functools import cache

import pytest

from tests.support.dovecot import PASSWORD, Dovecot
from tests.support.folders import make_maildir
from tests.support.mail import make_many
from tests.support.person import Person
from tests.support.sorted_mail import SortedMail, local_folders


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The user's directory and spool, so that no real mail can be found."""
    folder = tmp_path / "a user"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("MAIL", str(folder / "spool"))
    return folder


@pytest.fixture
def maildir(user):
    inbox = make_maildir(user / "Maildir", make_many("ham", 120))
    make_maildir(inbox / ".Junk", make_many("spam", 120))
    make_maildir(inbox / ".Trash", make_many("spam", 3, start=500))
    return inbox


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


@pytest.fixture(scope="session")
def servers():
    """Give a Dovecot with MOVE and UIDPLUS ("imap") or without ("old imap"), started once."""
    settings = {"imap": "", "old imap": "imap_capability = IMAP4rev1 LITERAL+"}
    with ExitStack() as stack:
        yield cache(lambda kind: stack.enter_context(Dovecot(settings[kind])))


@pytest.fixture
def make_sorted(tmp_path, home, servers):
    def make(kind, is_followed=True):
        if "imap" not in kind:
            return SortedMail(home, *local_folders(tmp_path, kind), is_followed)
        home.mkdir()
        (home / "config.toml").write_text(f'imap_password_command = "echo {PASSWORD}"\n')
        server, user = servers(kind), uuid.uuid4().hex
        return SortedMail(home, server.url(user), server.url(user, "Junk"), is_followed)

    return make


@pytest.fixture(params=["maildir", "mbox", "imap", "old imap"])
def kind(request):
    return request.param
