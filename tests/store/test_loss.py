"""A lost model never replaces its backup, and a store says what is wrong with its disk."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from spamfilter.store import sqlite_writing
from spamfilter.system.disk import file_system_of
from tests.support.models import HAM, SPAM, UNSEEN, learn, scores
from tests.support.programs import missing, spamfilter


def test_a_redis_that_came_back_empty_keeps_warning_and_spares_the_backup(server, home, tmp_path):
    import redis

    from spamfilter.config import load_config

    learn(server.make_home(home), HAM, SPAM)
    backup, expected = tmp_path / "backup.jsonl", scores(home)
    spamfilter("export", backup)
    saved = backup.read_bytes()
    redis.Redis.from_url(load_config(str(home)).store).flushall()
    for raw in UNSEEN[:2]:
        learn(home, spam=[raw])
    assert b"it held 60 messages, and now holds 2" in spamfilter("status").stdout
    assert spamfilter("export", "-", status=1).stdout == b""
    spamfilter("export", "--replace", backup, status=1)
    assert backup.read_bytes() == saved
    spamfilter("import", "--replace", backup)
    assert b"lost" not in spamfilter("status").stdout
    assert scores(home) == expected
    spamfilter("export", "--replace", backup)


def test_a_small_model_does_not_replace_a_large_export_on_any_host(home, tmp_path):
    learn(tmp_path / "old", HAM, SPAM)
    spamfilter("export", "--home", tmp_path / "old", tmp_path / "backup")
    learn(home, HAM[:2], SPAM[:2])
    said = spamfilter("export", "--replace", tmp_path / "backup", status=1).stderr
    assert b"holds 60 messages and the model only 4" in said


def test_a_full_disk_is_named(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk]).returncode:
        missing("mounting a small disk needs root")
    try:
        learn(disk / "home", HAM, SPAM)
        with pytest.raises(OSError, match="No space"):
            (disk / "filler").write_bytes(bytes(2 << 20))
        said = spamfilter("train", "--home", disk / "home", "--ham", "-", stdin=UNSEEN[0], status=1)
        assert b"the disk is full" in said.stderr
    finally:
        subprocess.run(["umount", disk], check=True)


@pytest.mark.parametrize("began_there", [False, True])
def test_no_write_ahead_log_is_used_on_a_network(home, monkeypatch, began_there):
    if not began_there:
        learn(home, HAM, SPAM)
    monkeypatch.setattr(sqlite_writing, "is_on_network", lambda path: True)
    assert learn(home, UNSEEN[:4], UNSEEN[4:]).new == 8
    with closing(sqlite3.connect(home / "model.sqlite")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("delete",)


@pytest.mark.parametrize(
    "table",
    [
        "/dev/a / ext4 rw 0 0\nhost:/h /net/my\\040home nfs rw 0 0\n",
        "/dev/a on / (ext4, local)\nhost:/h on /net/my home (nfs, nodev)\n",
    ],
)
def test_a_path_belongs_to_the_deepest_mount_above_it(table):
    assert file_system_of("/net/my home/.spamfilter", table) == "nfs"
    assert file_system_of("/net/my home2", table) == "ext4"
