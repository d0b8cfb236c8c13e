"""Moving mail between local mailboxes: locks, crashes and full disks."""

import errno
import itertools
import os
import subprocess
import sys
import time

import pytest

from spamfilter.config import Config
from spamfilter.errors import MailboxError
from spamfilter.mailboxes import Mail, locking, open_destination, open_mailbox
from spamfilter.system.disk import create_if_missing
from spamfilter.system.home import find_home
from spamfilter.system.ownership import make_folder as make_owned_folder
from tests.support.accounts import make_folder, public_folder
from tests.support.faults import crashes
from tests.support.mail import as_mbox, make_many

MAIL = make_many("ham", 6)
LATE = make_many("ham", 2, start=6)


def create(path, messages=MAIL):
    """Make a Maildir if the path ends in a slash, else an mbox."""
    box = open_destination(str(path), find_home(), Config(), None)
    box.append(Mail(raw, "") for raw in messages)
    return box


def contents(box):
    return [mail.raw for mail in box.read()]


def keys_of(box, *indexes):
    return [mail.key for mail in box.read() if MAIL.index(mail.raw) in indexes]


def deliver(path, raw):
    with open(path, "ab") as file:
        file.write(as_mbox([raw]))


@pytest.mark.parametrize("source_name", ["in", "in/"])
@pytest.mark.parametrize("destination_name", ["junk", "junk/"])
def test_moves_between_any_two_kinds(tmp_path, source_name, destination_name):
    source = create(f"{tmp_path}/{source_name}")
    destination = create(f"{tmp_path}/{destination_name}", LATE)
    source.move([*keys_of(source, 0, 2, 5), "gone"], destination)
    assert contents(source) == [MAIL[1], MAIL[3], MAIL[4]]
    assert sorted(contents(destination)) == sorted([*LATE, MAIL[0], MAIL[2], MAIL[5]])
    assert (tmp_path / "junk").stat().st_mode & 0o077 == 0
    assert set(os.listdir(tmp_path)) - {"home"} == {"in", "junk"}


def test_maildir_files_are_renamed_and_never_overwritten(tmp_path):
    source, junk = create(f"{tmp_path}/in/", []), create(f"{tmp_path}/in/.Junk/", [])
    (tmp_path / "in/cur/1.host,U=7,S=9:2,FSab").write_bytes(MAIL[0])
    (tmp_path / "in/new/2.host").write_bytes(MAIL[1])
    (tmp_path / "in/.Junk/new/2.host").write_bytes(MAIL[2])
    inode = (tmp_path / "in/cur/1.host,U=7,S=9:2,FSab").stat().st_ino
    source.move(keys_of(source, 0, 1), junk)
    assert (tmp_path / "in/.Junk/cur/1.host,S=9:2,FS").stat().st_ino == inode
    assert sorted(contents(junk)) == sorted(MAIL[:3])
    assert (tmp_path / "in/.Junk/maildirfolder").exists()


def test_maildirs_on_two_file_systems(tmp_path, monkeypatch):
    source, junk = create(f"{tmp_path}/in/"), create(f"{tmp_path}/junk/", [])

    def rename(old, new, real=os.rename):
        if old.startswith(source.name):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        real(old, new)

    monkeypatch.setattr(os, "rename", rename)
    source.move(keys_of(source, 0), junk)
    assert (contents(source), contents(junk)) == (MAIL[1:], MAIL[:1])


def test_an_mbox_keeps_its_inode_its_times_and_every_other_byte(tmp_path):
    path = tmp_path / "in"
    deleted = b"X-Mozilla-Status: 0008\n" + MAIL[1]
    path.write_bytes(b"\xef\xbb\xbf\n" + as_mbox([*MAIL[:2], deleted, MAIL[2]])[:-2])
    os.utime(path, (1000, 2000))
    inode = path.stat().st_ino
    box = open_mailbox(str(path), find_home(), Config())
    box.remove([listed.key for listed in box.listing()[:2]])
    assert (path.stat().st_ino, path.stat().st_mtime) == (inode, 2000)
    assert path.read_bytes() == b"\xef\xbb\xbf\n" + as_mbox([deleted, MAIL[2]])[:-2]
    box.append([Mail(MAIL[3], "")])
    assert contents(box) == MAIL[2:4]


def test_a_dotlock_is_obeyed_until_it_is_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(locking, "WAIT_SECONDS", 0.1)
    box = create(tmp_path / "in")
    (tmp_path / "in.lock").touch()
    with pytest.raises(MailboxError, match="locked"):
        box.remove(keys_of(box, 0))
    assert contents(box) == MAIL
    os.utime(tmp_path / "in.lock", (0, time.time() - 1100))
    box.remove(keys_of(box, 0))
    assert contents(box) == MAIL[1:]


def test_an_fcntl_lock_is_obeyed(tmp_path, monkeypatch):
    monkeypatch.setattr(locking, "WAIT_SECONDS", 0.1)
    box = create(tmp_path / "in")
    keys = keys_of(box, 0)
    holder = "import fcntl,sys; f=open(sys.argv[1],'a'); fcntl.lockf(f,fcntl.LOCK_EX); input('\\n')"
    command = [sys.executable, "-c", holder, box.name]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        for attempt in (box.listing, lambda: box.remove(keys)):
            with pytest.raises(MailboxError, match="locked"):
                attempt()
        assert not (tmp_path / "in.lock").exists()
        process.communicate(b"\n")
    assert contents(box) == MAIL


@pytest.mark.parametrize("removed", [(0,), (1, 3), (5,), range(6)])
def test_a_crash_at_any_step_of_a_removal_or_its_recovery(tmp_path, removed):
    kept = [raw for index, raw in enumerate(MAIL) if index not in removed]
    for step in itertools.count():
        for recovery_step in (2, 5, 6, 8):
            box = create(tmp_path / f"{step}-{recovery_step}")
            keys = keys_of(box, *removed)
            crashed = crashes(step, box.remove, keys)
            deliver(box.name, LATE[0])
            crashes(recovery_step, box.recover)
            deliver(box.name, LATE[1])
            box.recover()
            assert contents(box) in (MAIL + LATE, kept + LATE)
            assert not os.path.exists(f"{box.name}.lock")
        if not crashed:
            break
    assert step > 3
    assert contents(box) == kept + LATE


@pytest.mark.parametrize("late", [[], LATE])
def test_a_crash_at_any_step_of_an_append(tmp_path, late):
    for step in itertools.count():
        box = create(tmp_path / str(step), MAIL[:1])
        crashed = crashes(step, box.append, [Mail(raw, "") for raw in MAIL[1:]])
        for raw in late:
            deliver(box.name, raw)
        box.recover()
        assert contents(box) in (MAIL[:1] + late, MAIL + late)
        if not crashed:
            break
    assert step > 5


def test_mail_is_rescued_when_another_program_rewrites_a_crashed_mbox(tmp_path, home):
    path = tmp_path / "in"
    box = create(path)
    assert crashes(0, box.remove, keys_of(box, 0), calls=["pwrite"])
    with pytest.raises(MailboxError, match="cut short"):
        contents(box)
    path.write_bytes(path.read_bytes()[: path.read_bytes().index(MAIL[4]) + len(MAIL[4]) + 1])
    with pytest.raises(MailboxError, match="move back"):
        box.recover()
    (rescued,) = home.glob("*.mbox")
    assert set(contents(box) + contents(open_mailbox(str(rescued), find_home(), Config()))) >= set(
        MAIL[1:]
    )


@pytest.mark.parametrize("destination_name", ["junk", "junk/"])
def test_a_full_disk_at_any_step_loses_nothing(tmp_path, monkeypatch, destination_name):
    def fsync(descriptor):
        if next(syncs) == step:
            raise OSError(errno.ENOSPC, "No space left on device")

    for step in itertools.count():
        (tmp_path / str(step)).mkdir()
        source = create(tmp_path / f"{step}/in")
        junk = create(f"{tmp_path}/{step}/{destination_name}", LATE)
        syncs = itertools.count()
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync)
            try:
                source.move(keys_of(source, 1, 2), junk)
                break
            except MailboxError as error:
                assert "No space left" in str(error)
        source.recover()
        junk.recover()
        assert set(contents(source) + contents(junk)) == set(MAIL + LATE)
    assert step > 5


@pytest.mark.parametrize("source_name", ["in", "in/"])
@pytest.mark.parametrize("destination_name", ["junk", "junk/"])
def test_mail_that_root_moves_is_still_its_owners(source_name, destination_name):
    with public_folder() as folder:
        mail = make_folder(folder / "mail", "nobody")
        source = create(f"{mail}/{source_name}")
        subprocess.run(["chown", "-R", "nobody:", mail], check=True)
        destination = open_destination(f"{mail}/{destination_name}", find_home(), Config(), None)
        source.move(keys_of(source, 0), destination)
        assert contents(destination) == MAIL[:1]
        assert {path.owner() for path in mail.rglob("*")} == {"nobody"}


@pytest.mark.parametrize("make", [make_owned_folder, create_if_missing])
def test_root_gives_nothing_away_if_a_link_changes_meanwhile(monkeypatch, make):
    with public_folder() as folder:
        roots, users = folder / "roots", make_folder(folder / "users", "nobody")
        roots.mkdir()
        (users / "new").mkdir()
        (link := users / "link").symlink_to(roots)
        look = os.stat

        def look_elsewhere(*args, **options):
            if not os.listdir(roots):
                return look(*args, **options)
            link.unlink()
            link.symlink_to(users)
            status = look(*args, **options)
            link.unlink()
            link.symlink_to(roots)
            return status

        with monkeypatch.context() as patch:
            patch.setattr(os, "stat", look_elsewhere)
            make(f"{link}/new")
        assert (roots / "new").owner() == "root"
