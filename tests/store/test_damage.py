"""A store that is newer, damaged or put back in time."""

import os
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from spamfilter import SpamFilter
from spamfilter.errors import StoreError
from tests.support.daemon import run_hook
from tests.support.models import HAM, SPAM, UNSEEN, commit, learn, scores, store_of, whole_model
from tests.support.programs import spamfilter


def execute(statement):
    def change(path):
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute(statement)

    return change


def assert_refused(home, advice):
    with SpamFilter(home) as spam_filter:
        for attempt in (spam_filter.classify, spam_filter.learn):
            with pytest.raises(StoreError, match=advice):
                attempt(UNSEEN[0])


@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (execute("PRAGMA user_version = 99"), "Upgrade"),
        (execute("PRAGMA application_id = 7"), "other program.*Move it aside"),
        (execute("DELETE FROM header"), "Move it aside"),
        (execute("DROP TABLE shards"), "Move it aside"),
        (execute("UPDATE header SET data = substr(data, 2)"), "checksum"),
        (execute("UPDATE shards SET data = substr(data, 2)"), "checksum"),
        (lambda path: path.write_bytes(b"not a model" * 999), "Move it aside"),
        (lambda path: os.truncate(path, 20_000), "Move it aside"),
    ],
)
def test_a_spoiled_file_is_explained_and_never_overwritten(home, spoil, advice):
    learn(home, HAM, SPAM)
    spoil(home / "model.sqlite")
    before = (home / "model.sqlite").read_bytes()
    assert_refused(home, advice)
    assert (home / "model.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("HSET spamfilter:site:model format 99", "Upgrade"),
        ("HSET spamfilter:site:model header garbage", "checksum"),
        ("HDEL spamfilter:site:model header", "damaged"),
        ("DEL spamfilter:site:model", "empty database"),
        ("DEL spamfilter:site:ham", "evicted"),
        ("DEL spamfilter:site:written", "evicted"),
        ("SET spamfilter:site:model other", "WRONGTYPE"),
    ],
)
def test_spoiled_keys_are_explained_and_never_overwritten(home, server, command, advice):
    learn(server.make_home(home), HAM, SPAM)
    server.client.execute_command(*command.split())
    writes = server.client.info()["rdb_changes_since_last_save"]
    assert_refused(home, advice)
    assert server.client.info()["rdb_changes_since_last_save"] == writes


def test_commands_say_what_to_do_and_mail_passes(home):
    learn(home, HAM, SPAM)
    execute("PRAGMA user_version = 99")(home / "model.sqlite")
    for command in ("status", "retrain", "train --ham -", "export -", "import --replace -"):
        assert b"Upgrade" in spamfilter(*command.split(), stdin=HAM[0], status=1).stderr
    assert run_hook(HAM[0], "--home", home).partition(b"\n")[2] == HAM[0]


@pytest.mark.parametrize("column", ["summary", "vector"])
def test_a_damaged_entry_is_never_subtracted(home, column):
    learn(home, HAM, SPAM)
    before = scores(home)
    execute(f"UPDATE ledger SET {column} = substr({column}, 2)")(home / "model.sqlite")
    with SpamFilter(home) as spam_filter, pytest.raises(StoreError, match="checksum"):
        spam_filter.forget(HAM[:1])
    assert scores(home) == before


@pytest.mark.parametrize("newer", [{"fields": ["x"]}, {"measures": ["x"]}, {"classifier": "x"}])
def test_numbers_that_mean_something_else_are_refused(each_home, newer):
    learn(each_home, HAM, SPAM)
    with store_of(each_home) as store, store.writing():
        header = store.read().header
        commit(store, header._replace(**newer))
    assert_refused(each_home, "Upgrade")


@pytest.mark.parametrize("put_back", [shutil.copyfile, os.rename])
def test_a_restored_file_is_noticed_even_when_trained_past_its_old_revision(
    home, tmp_path, caplog, put_back
):
    learn(home, HAM, SPAM)
    shutil.copy(home / "model.sqlite", tmp_path / "copy")
    with SpamFilter(home) as daemon:
        daemon.preload()
        learn(home, spam=UNSEEN[:1])
        daemon.classify(HAM[0])
        put_back(tmp_path / "copy", home / "model.sqlite")
        for raw in UNSEEN[5:7]:
            learn(home, spam=[raw])
        assert [daemon.classify(raw).score for raw in UNSEEN] == scores(home)
    assert "come back older" in caplog.text
    assert whole_model(home)[0].messages == [30, 32]


def test_the_model_is_private(home):
    learn(home, HAM, SPAM)
    learn(home, HAM, SPAM, user="someone")
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (home, *home.rglob("*")))


def test_a_file_is_fresh_only_until_it_changes(home):
    learn(home, HAM, SPAM)
    path = home / "model.sqlite"
    with store_of(home) as store:
        for change in (lambda: learn(home, spam=UNSEEN[:1]), path.touch, path.unlink):
            store.read(since=0)
            assert store.is_fresh()
            change()
            assert not store.is_fresh()
            store.read()
            assert not store.is_fresh()


def test_a_commit_that_is_still_in_the_log_ends_freshness(home):
    learn(home, HAM, SPAM)
    with store_of(home) as store, store_of(home) as exporter, exporter.standing_still():
        store.read(since=0)
        learn(home, spam=UNSEEN[:1])
        assert not store.is_fresh()
