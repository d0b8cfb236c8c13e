"""Compressed mail, MMDF and Babyl, and bytes that are not mail, in every form of mailbox."""

import bz2
import gzip
import lzma
import mailbox
import random
import resource
import subprocess

import lz4.block
import lz4.frame
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.config import Config
from spamfilter.errors import MailboxError
from spamfilter.mailboxes import Mark, delimited, open_mailbox
from spamfilter.message.identity import identity
from tests.support.dovecot import Dovecot
from tests.support.folders import deliver, make_maildir
from tests.support.mail import as_mbox, make_many
from tests.support.programs import SPAMFILTER, require

MAIL = make_many("ham", 3)
LONG = MAIL[0] + random.Random(1).randbytes(150_000).hex("\n", 30).encode() + b"\n"


def dovecot_lz4(data):
    chunks = (data[at : at + 65536] for at in range(0, len(data), 65536))
    blocks = (lz4.block.compress(chunk, store_size=False) for chunk in chunks)
    top = b"Dovecot-LZ4\x0d\x2a\x9b\xc5" + (65536).to_bytes(4)
    return top + b"".join(len(block).to_bytes(4) + block for block in blocks)


PACKERS = {
    "gzip": gzip.compress,
    "bzip2": lambda data: bz2.compress(data, 6),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zstd": zstandard.compress,
    "lz4": lz4.frame.compress,
    "dovecot-lz4": dovecot_lz4,
}
NOT_MAIL = {
    "noise": random.Random(2).randbytes(3000),
    "zeros": bytes(3000),
    "encrypted": b"CRYPTED\x03\x07\x02\x00\x00\x00\x02",
    "dbox": b"2 M1e C5f3a1b2c\n\x01\x02N          0000000000000123\n" + MAIL[0],
    "zip": b"PK\3\4\x14\0\n" + MAIL[0],
    "pdf": b"%PDF-1.7\n1 0 obj\n",
}


def opened(path):
    return open_mailbox(str(path), "", Config())


def contents(box):
    return [mail.raw for mail in box.read()]


@pytest.mark.parametrize("name", PACKERS)
def test_a_compressed_mbox_alone_and_in_a_folder(tmp_path, name):
    (tmp_path / "2025").write_bytes(PACKERS[name](as_mbox([*MAIL, LONG])))
    assert contents(opened(tmp_path / "2025")) == contents(opened(tmp_path)) == [*MAIL, LONG]
    assert not opened(tmp_path / "2025").writable


@pytest.mark.parametrize("name", ["gzip", "bzip2", "xz", "zstd", "lz4"])
def test_compressed_files_joined_end_to_end(tmp_path, name):
    (tmp_path / "all").write_bytes(b"".join(PACKERS[name](as_mbox([raw])) for raw in MAIL))
    assert contents(opened(tmp_path / "all")) == MAIL


@pytest.mark.parametrize("name", PACKERS)
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.9999])
def test_compressed_mail_that_is_cut_short_is_named(tmp_path, name, kept):
    packed = PACKERS[name](LONG)
    cut = deliver(make_maildir(tmp_path, MAIL), packed[: int(len(packed) * kept)])
    box = opened(tmp_path)
    assert contents(box) == MAIL
    assert f"{cut}: its {name.removeprefix('dovecot-')} data is damaged" in box.remarks()[0]


def saved_by_dovecot(dovecot, user, settings):
    options = [part for setting in settings for part in ("-o", setting)]
    for raw in (MAIL[1], LONG):
        command = [require("doveadm"), "-c", dovecot.config, *options, "save", "-u", user]
        subprocess.run(command, input=raw, check=True)
    assert not any(
        b"From:" in file.read_bytes()[:5] for file in dovecot.maildir(user).glob("new/*")
    )
    return opened(dovecot.maildir(user))


def test_maildirs_as_dovecot_compresses_and_encrypts_them():
    with Dovecot() as dovecot:
        for method in ("gz", "bz2", "zstd", "lz4"):
            settings = ["mail_plugins=zlib", f"plugin/zlib_save={method}"]
            assert contents(saved_by_dovecot(dovecot, method, settings)) == [MAIL[1], LONG]
        extract = [require("openssl"), "pkey", "-in", dovecot.folder / "key.pem", "-pubout"]
        key = subprocess.check_output(extract, text=True)
        settings = ["mail_plugins=mail_crypt", "plugin/mail_crypt_save_version=2"]
        box = saved_by_dovecot(
            dovecot, "x", [*settings, f"plugin/mail_crypt_global_public_key={key}"]
        )
        assert contents(box) == []
        assert ["encrypted" in remark for remark in box.remarks()] == [True, True]


@pytest.mark.parametrize("top", [b"", b"From me Mon Jan  1 00:00:00 2024\n", b"\1\1\1\1\n"])
def test_a_bomb_is_refused_within_512_megabytes(tmp_path, top):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))

    filler = zstandard.compress(b"x" * (64 << 20))
    (tmp_path / "bomb").write_bytes(zstandard.compress(top + MAIL[0]) + filler * 100)
    command = [SPAMFILTER, "classify", tmp_path / "bomb"]
    done = subprocess.run(command, preexec_fn=cap, capture_output=True, text=True)
    assert done.returncode == 1
    assert "over the limit of 72 MiB" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("kind", [mailbox.MMDF, mailbox.Babyl])
@pytest.mark.parametrize(
    "save",
    [bytes, gzip.compress, lambda data: b"\xef\xbb\xbf\r\n" + data.replace(b"\n", b"\r\n")],
    ids=["clean", "gzip", "windows"],
)
def test_mmdf_and_babyl_as_python_writes_them(tmp_path, kind, save):
    written = kind(tmp_path / "box")
    for raw in [*MAIL, LONG]:
        written.add(raw)
    written.close()
    (tmp_path / "box").write_bytes(save((tmp_path / "box").read_bytes()))
    box = opened(tmp_path / "box")
    assert list(map(identity, contents(box))) == list(map(identity, [*MAIL, LONG]))
    assert not box.writable


def test_babyl_as_rmail_writes_it(tmp_path):
    headers, body = MAIL[1].split(b"\n\n")
    entries = [
        b"0, unseen,,\n*** EOOH ***\n" + MAIL[0],
        b"1,, work,\nSummary-line: x\n%s\n\n*** EOOH ***\nTo: shown\n\n%s" % (headers, body),
        b"0, deleted,,\n*** EOOH ***\n" + MAIL[2],
    ]
    text = b"\x1f\x0c\n".join([b"BABYL OPTIONS: -*- rmail -*-\nVersion: 5\n", *entries]) + b"\x1f"
    (tmp_path / "RMAIL").write_bytes(text)
    box = opened(tmp_path / "RMAIL")
    assert (contents(box), box.skipped) == (MAIL[:2], 1)
    (tmp_path / "RMAIL").write_bytes(text.replace(b"\x0c", b""))
    with pytest.raises(MailboxError, match="Babyl"):
        contents(box)


@given(st.integers(1, 900))
def test_mmdf_splits_alike_however_it_is_read(step):
    data = b"".join(b"\1\1\1\1\n%s\1\1\1\1\n" % raw for raw in MAIL)
    blocks = (data[at : at + step] for at in range(5, len(data), step))
    entries = delimited.split_delimited(lambda _: next(blocks, b""), data[:5], 10_000)
    assert [raw for *_, raw in entries] == MAIL


@pytest.mark.parametrize("name", NOT_MAIL)
@pytest.mark.parametrize("form", ["maildir", "mbox", "1", "a.eml", "a.txt"])
def test_what_is_not_mail_is_named_and_stops_nothing(tmp_path, name, form):
    path = tmp_path
    if form == "maildir":
        make_maildir(path, [MAIL[0], NOT_MAIL[name], MAIL[1]])
    elif form == "mbox":
        (path := tmp_path / "in").write_bytes(as_mbox([MAIL[0], NOT_MAIL[name], MAIL[1]]))
    else:
        for file, content in {"0": MAIL[0], form: NOT_MAIL[name], "b.eml": MAIL[1]}.items():
            (path / file).write_bytes(content)
        with pytest.raises(MailboxError):
            opened(path / form)
    box = opened(path)
    assert contents(box) == MAIL[:2]
    assert len(box.remarks()) == len(box.not_mail) == 1


def test_a_maildir_with_strays_and_a_loop(tmp_path):
    make_maildir(tmp_path, [b"", b"Buy milk.\n", gzip.compress(bytes(99)), *MAIL])
    (tmp_path / "cur/loop").symlink_to("loop")
    (tmp_path / "cur/folder").mkdir()
    box = opened(tmp_path)
    assert contents(box) == MAIL
    assert (len(box.failures), len(box.not_mail)) == (4, 3)


def test_an_mbox_under_a_title_is_not_taken_for_one_message(tmp_path):
    (tmp_path / "in").write_bytes(b"Exported mail\n" + as_mbox(MAIL))
    with pytest.raises(MailboxError, match="does not start with mail headers"):
        opened(tmp_path / "in")


@pytest.mark.parametrize("colon", [":", ";", "!"])
def test_maildir_flags_after_any_colon(tmp_path, colon):
    inbox, junk = make_maildir(tmp_path / "in"), make_maildir(tmp_path / "junk")
    for number, flags in [(10, "FS"), (2, "ST"), (9, "")]:
        (inbox / f"cur/1700000000.7_{number}.HOST,U={number}{colon}2,{flags}").write_bytes(MAIL[0])
    box = opened(inbox)
    assert [listed.marks for listed in box.listing()] == [Mark.NONE, Mark.FLAGGED | Mark.SEEN]
    assert box.skipped == 1
    box.move([box.listing()[1].key], opened(junk))
    assert [file.name for file in junk.glob("cur/*")] == [f"1700000000.7_10.HOST{colon}2,FS"]
