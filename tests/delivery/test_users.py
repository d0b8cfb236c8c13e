"""A model for each user, in one daemon."""

import os
import pwd
import socket
import tempfile
from pathlib import Path
from subprocess import run

import pytest

from spamfilter import SpamFilter
from spamfilter.delivery import models
from spamfilter.delivery.access import Access
from spamfilter.delivery.limits import RefusedError
from spamfilter.engine.reading import read_or_give_up
from tests.support.daemon import Daemon, run_hook, train
from tests.support.mail import make_mail
from tests.support.programs import missing, require
from tests.support.redis import Redis

SPAM = make_mail("spam", 1000)
AS_HAM = ("Message-class: ham", "Set: local")


def test_a_users_own_training_counts_for_them_alone(home):
    train(home)
    with Daemon(home, "--per-user") as daemon:
        site = daemon.score(SPAM)
        assert daemon.score(SPAM, "User: pat") == site > 0
        assert b"DidSet" in daemon.ask("TELL", SPAM, "User: pat", *AS_HAM)
        assert daemon.score(SPAM, "User: pat") < 0
        assert daemon.spamc("-u", "pat", stdin=SPAM).stdout.startswith(b"X-Spamfilter: ham")
        assert daemon.score(SPAM, "User: sam") == daemon.score(SPAM) == site


def test_the_hook_takes_the_user_with_and_without_the_daemon(home):
    def stamps():
        return [run_hook(SPAM, "--home", home, f"--user={name}") for name in ("pat", "sam", "")]

    train(home)
    train(home, user="pat", swapped=True)
    with Daemon(home, "--per-user") as daemon:
        served = stamps()
    assert daemon.log().count("STAMP user=") == 2
    assert served == stamps()
    assert served[0] != served[1] == served[2]


def test_with_redis_down_users_keep_the_models_in_memory(home, tmp_path):
    with Redis(tmp_path / "redis") as server:
        server.make_home(home)
        train(home)
        train(home, user="pat", swapped=True)
        with Daemon(home, "--per-user") as daemon:
            site, own = daemon.score(SPAM), daemon.score(SPAM, "User: pat")
            server.kill()
            assert daemon.score(SPAM, "User: pat") == own < 0
            assert daemon.score(SPAM, "User: sam") == site > 0


def test_without_the_option_a_user_name_means_nothing(daemon, home):
    train(home, user="pat", swapped=True)
    assert daemon.score(SPAM, "User: pat") == daemon.score(SPAM)


def test_a_name_is_never_a_path(home, tmp_path):
    with Daemon(home, "--per-user") as daemon:
        for name in ("../escaped", tmp_path / "escaped", ".", "é@example.org"):
            assert b"DidSet" in daemon.ask("TELL", SPAM, f"User: {name}", *AS_HAM)
        for name in ("a\0b", "\x1b[2J", "a" * 400):
            assert daemon.ask("CHECK", SPAM, f"User: {name}") == b"SPAMD/1.0 67 bad user name\r\n"
    assert not list(tmp_path.rglob("*escaped*"))
    with SpamFilter(home) as site:
        assert site.status().ham == 0


def test_an_ordinary_account_reaches_only_its_own_model(monkeypatch):
    nobody = pwd.getpwnam("nobody")
    monkeypatch.setattr("spamfilter.delivery.access._caller_id", lambda _: nobody.pw_uid)
    with socket.socket(socket.AF_UNIX) as client:
        access = Access(True, [], False)
        assert access.user(client, None) == access.user(client, "nobody") == "nobody"
        with pytest.raises(RefusedError):
            access.user(client, "pat")


@pytest.mark.parametrize("is_mail_account", [False, True])
def test_only_the_mail_account_may_name_another_user(home, is_mail_account):
    if os.geteuid():
        missing("calling from another account needs root")

    def tell(user):
        command = [require("spamc"), "-U", daemon.socket, "-u", user, "-L", "ham"]
        return run(command, input=SPAM, capture_output=True, user="nobody", group="mail").returncode

    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        options = ["--per-user", "--group", "mail", "--socket", Path(folder, "spamd.sock")]
        with Daemon(home, *options, *["--mail-account", "nobody"] * is_mail_account) as daemon:
            assert tell("nobody") == 0
            assert (tell("pat") == 0) == is_mail_account
    with SpamFilter(home, user="pat") as pat:
        assert pat.status().ham == is_mail_account


@pytest.mark.parametrize(("limit", "value"), [("MAX_OPEN_USERS", 2), ("MAX_USER_BYTES", 1)])
def test_models_are_closed_to_stay_within_the_limits(home, monkeypatch, limit, value):
    train(home, 10)
    users = [f"user{number}" for number in range(6)]
    for number, user in enumerate(users):
        train(home, user=user, swapped=number % 2)
    monkeypatch.setattr(models, limit, value)
    served = models.Models(str(home))
    results = [served.classify([read_or_give_up(SPAM)], user)[0] for user in users * 3]
    assert [result.verdict for result in results] == ["spam", "ham"] * 9
    assert len(served._users) <= 2
