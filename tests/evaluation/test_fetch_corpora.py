"""The script, against archives made here in the publishers' layout and served on loopback."""

import io
import os
import subprocess
import sys
import tarfile
import threading
from email.utils import formatdate
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from tests.support.mail import read_set

SCRIPT = Path(__file__).parents[2] / "scripts/fetch-corpora"
SPAMASSASSIN = {
    "20030228_easy_ham": 2500,
    "20030228_easy_ham_2": 1400,
    "20030228_hard_ham": 250,
    "20030228_spam": 500,
    "20050311_spam_2": 1396,
}


def write_archive(path, files):
    with tarfile.open(path, f"w:{path.suffix[1:]}", compresslevel=1) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))


def enron1(ham=3672):
    files = {"enron1/Summary.txt": b"No mail", "../../outside": b"No mail"}
    for number in reversed(range(1500 + ham)):
        label = "spam" if number < 3000 and number % 2 else "ham"
        name = f"enron1/{label}/{number:04}.2001-01-01.owner.{label}.txt"
        files[name] = b"Subject: number %d\r\nsome\r\ntext" % number
    return files


@pytest.fixture
def archives(tmp_path):
    (tmp_path / "archives").mkdir()
    return tmp_path / "archives"


@pytest.fixture
def mirror(archives):
    handler = partial(SimpleHTTPRequestHandler, directory=archives)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def fetch(tmp_path):
    def run(*arguments):
        # -S shows that the script needs no installed package.
        command = [sys.executable, "-S", SCRIPT, "--out", tmp_path / "out", *arguments]
        environment = os.environ | {"no_proxy": "127.0.0.1"}
        done = subprocess.run(command, capture_output=True, text=True, env=environment)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


def test_spamassassin_is_downloaded_and_ordered_by_arrival(archives, mirror, fetch, tmp_path):
    sent = {}
    for part, (name, count) in enumerate(SPAMASSASSIN.items()):
        folder = name.partition("_")[2]
        files = {f"{folder}/cmds": b"mv a b"}
        for number in range(count):
            time = 1_000_000_000 - 5 * number - part
            raw = f"Received: by mx; {formatdate(time)}\n\nText\n".encode()
            files[f"{folder}/{number:05}.{part:032x}"] = raw
            sent[time] = ("ham" if "ham" in folder else "spam", raw)
        write_archive(archives / f"{name}.tar.bz2", files)
    assert fetch("spamassassin", "--mirror", mirror).returncode == 0
    assert read_set(tmp_path / "out/spamassassin") == [sent[time] for time in sorted(sent)]


def test_enron_is_taken_from_disk_once_and_made_into_mail(archives, fetch, tmp_path):
    write_archive(archives / "enron1.tar.gz", enron1())
    assert fetch("enron1", "--archives", archives).returncode == 0
    (archives / "enron1.tar.gz").unlink()
    assert fetch("enron1", "--archives", archives).returncode == 0
    mail = read_set(tmp_path / "out/enron1")
    assert len(mail) == 5172
    assert mail[:2] == [
        ("ham", b"Subject: number 0\n\nsome\ntext"),
        ("spam", b"Subject: number 1\n\nsome\ntext"),
    ]
    assert os.listdir(tmp_path / "out") == ["enron1"]
    assert sorted(os.listdir(tmp_path)) == ["archives", "out"]


def test_a_bad_download_is_named_and_leaves_nothing(archives, mirror, fetch, tmp_path):
    def complaint():
        done = fetch("enron1", "--mirror", mirror)
        assert done.returncode == 1 and not (tmp_path / "out").exists()
        return done.stderr

    archive = archives / "enron1.tar.gz"
    assert "404" in complaint()
    write_archive(archive, enron1(ham=3671))
    assert "should hold 3672 ham and 1500 spam, but holds 3671 and 1500" in complaint()
    archive.write_bytes(archive.read_bytes()[:20_000])
    assert "not a whole tar archive" in complaint()
    archive.write_bytes(b"<html>We have moved</html>")
    assert "not a whole tar archive" in complaint()
