"""A new SQLite model is written under another name, and appears only when it is whole."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from spamfilter import SpamFilter
from spamfilter.errors import StoreError, StoreUnavailableError
from spamfilter.store import sqlite_writing
from tests.support.mail import as_mbox, make_many
from tests.support.models import HAM, SPAM, UNSEEN, commit, learn, scores, store_of, whole_model
from tests.support.programs import spamfilter
from tests.support.training_faults import Trial


@pytest.fixture
def trial(tmp_path, home):
    return Trial(tmp_path, home, size=250, is_first=True)


def test_killed_it_is_all_or_nothing(trial, home):
    assert trial.interrupt(signal.SIGKILL, 6)["unchanged"]
    assert not os.listdir(home)


def test_a_full_disk_is_named_and_leaves_nothing(trial, home):
    spamfilter(*trial.train)
    size = (home / "model.sqlite").stat().st_size
    trial.rewind()
    assert "model.sqlite" in trial.fill_disk(size - 100_000)
    assert not os.listdir(home)


@pytest.mark.parametrize("has_model", [False, True])
def test_what_a_crash_left_is_cleared_away(home, has_model):
    home.mkdir()
    learn(home, UNSEEN[:has_model])
    (home / "model.sqlite.lock").touch()
    (home / "model.sqlite.draft").write_bytes(b"SQLite format 3\0" + bytes(50_000))
    assert learn(home, HAM, SPAM).new == 60
    assert os.listdir(home) == ["model.sqlite"]


def test_eight_at_once_lose_nothing(home):
    def train(number):
        mail = as_mbox(make_many("spam", 3, 3 * number))
        spamfilter("train", "--home", home, "--spam", "-", stdin=mail)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(train, range(8)))
    assert whole_model(home)[0].messages == [0, 24]


def test_it_holds_up_other_writers_but_no_reader(home, monkeypatch):
    monkeypatch.setattr(sqlite_writing, "WRITE_WAIT_SECONDS", 0.05)
    with store_of(home) as store, store.writing(), SpamFilter(home) as other:
        assert other.classify(HAM[0]).reason == "untrained"
        with pytest.raises(StoreUnavailableError, match="another writer"):
            other.learn(HAM)
    assert learn(home, HAM).new == len(HAM)


def test_it_holds_up_no_other_users_model(home, monkeypatch):
    monkeypatch.setattr(sqlite_writing, "WRITE_WAIT_SECONDS", 0.05)
    with store_of(home, "one") as store, store.writing():
        assert learn(home, HAM, user="other").new == len(HAM)


def test_the_log_of_a_deleted_model_does_not_reach_the_new_one(home, tmp_path):
    learn(home, UNSEEN[:4], UNSEEN[4:])
    with store_of(home) as reader, reader.standing_still():
        # The reader keeps this commit in the log.
        learn(home, SPAM, HAM)
        shutil.copytree(home, tmp_path / "crashed")
    (tmp_path / "crashed" / "model.sqlite").unlink()
    assert (tmp_path / "crashed" / "model.sqlite-wal").stat().st_size
    for each in ("crashed", "clean"):
        learn(tmp_path / each, HAM, SPAM)
    assert whole_model(tmp_path / "crashed") == whole_model(tmp_path / "clean")


def test_a_daemon_follows_a_model_that_is_deleted_and_made_again(home):
    learn(home, SPAM, HAM)
    with SpamFilter(home) as daemon:
        daemon.preload()
        (home / "model.sqlite").unlink()
        learn(home, HAM, SPAM)
        assert [daemon.classify(raw).score for raw in UNSEEN] == scores(home)
        learn(home, spam=UNSEEN[:1])
        assert [daemon.classify(raw).score for raw in UNSEEN] == scores(home)
    assert whole_model(home)[0].messages == [30, 31]


def test_a_model_that_is_copied_in_meanwhile_is_kept(home, tmp_path):
    learn(tmp_path / "other", HAM, SPAM)
    with store_of(home) as store, store.writing():
        shutil.copy(tmp_path / "other" / "model.sqlite", home)
        with pytest.raises(StoreError, match="meanwhile"):
            commit(store, store.read().header)
    assert whole_model(home) == whole_model(tmp_path / "other")


def test_a_link_to_another_disk_is_followed(home, tmp_path):
    home.mkdir()
    (home / "model.sqlite").symlink_to(tmp_path / "elsewhere.sqlite")
    learn(home, HAM, SPAM)
    assert (home / "model.sqlite").is_symlink()
    assert whole_model(home)[0].messages == [30, 30]
