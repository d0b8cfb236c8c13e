"""The home folder's mode and owner, as real commands leave them."""

import grp
import os
import pwd
import shutil
import stat
import subprocess

import pytest

from spamfilter.system.home import make_home
from tests.support.accounts import as_account, make_folder, public_folder
from tests.support.daemon import Daemon, train
from tests.support.mail import make_mail
from tests.support.programs import require, spamfilter

SPAM = make_mail("spam", 1)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def by_hand(folder):
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    (folder / "config.toml").touch()
    (folder / "config.toml").chmod(0o644)
    return folder


def test_a_hand_made_home_is_made_private(each_home):
    spamfilter("train", "--spam", "-", "--home", by_hand(each_home), stdin=SPAM)
    assert (mode(each_home), mode(each_home / "config.toml")) == (0o700, 0o600)


@pytest.mark.parametrize("wider", ["has-folders", "sticky"])
def test_a_wider_place_keeps_its_mode_but_not_its_password(home, wider):
    by_hand(home)
    home.chmod(0o1777) if wider == "sticky" else (home / "public_html").mkdir()
    before = mode(home)
    make_home(str(home))
    assert (mode(home), mode(home / "config.toml")) == (before, 0o600)


def test_a_chosen_group_keeps_its_access():
    with public_folder() as folder:
        home = by_hand(folder / "home")
        shutil.chown(home, group="mail")
        shutil.chown(home / "config.toml", group="mail")
        make_home(str(home))
        assert (mode(home), mode(home / "config.toml")) == (0o750, 0o640)


def test_a_group_still_reaches_a_socket_in_the_home_and_nothing_else():
    with public_folder() as folder:
        home, other = by_hand(folder / "home"), as_account("nobody")
        with Daemon(home, "--group", grp.getgrgid(other["group"]).gr_name) as daemon:
            train(home)
            ping = [require("spamc"), "-U", daemon.socket, "-K"]
            assert subprocess.run(ping, capture_output=True, **other).returncode == 0
        assert (mode(home), mode(home / "config.toml")) == (0o711, 0o600)


@pytest.mark.parametrize("exists", [False, True])
def test_what_root_trains_belongs_to_the_owner_of_the_home(exists):
    with public_folder() as folder:
        home = make_folder(folder / "account", "nobody") / "home"
        if exists:
            by_hand(make_folder(home, "nobody"))
        spamfilter("train", "--user", "pat", "--spam", "-", "--home", home, stdin=SPAM)
        assert list(home.glob("users/*.sqlite"))
        owners = {path.stat().st_uid for path in (home, *home.rglob("*"))}
        assert owners == {pwd.getpwnam("nobody").pw_uid}


def test_root_gives_away_nothing_that_a_link_leads_to():
    with public_folder() as folder:
        home = make_folder(folder / "home", "nobody")
        for name, link in (("soft", os.symlink), ("hard", os.link)):
            (folder / name).touch()
            link(folder / name, home / name)
        spamfilter("train", "--spam", "-", "--home", home, stdin=SPAM)
        assert [(folder / name).stat().st_uid for name in ("soft", "hard")] == [0, 0]
        assert (home / "model.sqlite").owner() == "nobody"
