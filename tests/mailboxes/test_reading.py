"""Every form of local mailbox gives the same messages."""

import gzip
import os
import subprocess
import sys

import pytest

from spamfilter.config import Config
from spamfilter.errors import MailboxError
from spamfilter.mailboxes import Mark, open_mailbox, read_mail
from spamfilter.message.identity import identity
from spamfilter.system.home import find_home
from tests.support.mail import as_mbox, make_many

MAIL = make_many("ham", 3)
MBOX = as_mbox(MAIL)
BOM = b"\xef\xbb\xbf"
ENCLOSING = MAIL[0] + b"\n" + as_mbox(MAIL[1:2]) + b"From me, with thanks\n"
LITTER = {
    ".DS_Store": b"\0\0\0\1Bud1",
    "._1": b"\0\5\x16\7",
    "Thumbs.db": b"\xd0\xcf\x11\xe0",
    "desktop.ini": b"[.ShellClassInfo]\r\n",
    "dovecot-uidlist": b"3 V1 N4\n",
}


def read(path, **options):
    return [mail.raw for mail in read_mail([str(path)], find_home(), Config(), **options)]


def fill(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def saved(tmp_path, content, name="mail"):
    return fill(tmp_path, {name: content}) / name


def emlx(raw):
    return b"%-10d\n%s<?xml version='1.0'?>\n<plist><dict/></plist>\n" % (len(raw), raw)


@pytest.mark.parametrize(
    "content",
    [MBOX, BOM + MBOX, b"\n" + MBOX, BOM + b"\r\n \n" + MBOX, gzip.compress(MBOX), MBOX[:-1]],
    ids=["clean", "bom", "blank", "both", "gzip", "no-last-blank"],
)
@pytest.mark.parametrize("name", ["Inbox", "2024"])
def test_an_mbox_as_people_save_it(tmp_path, content, name):
    path = saved(tmp_path, content, name)
    mails = list(read_mail([str(path)], find_home(), Config()))
    assert [mail.raw for mail in mails] == MAIL
    assert [mail.source[:-9] for mail in mails] == [f"{path}:{number}" for number in (1, 2, 3)]


def test_crlf_and_quoting_keep_the_identity(tmp_path):
    path = saved(tmp_path, as_mbox([ENCLOSING, *MAIL]).replace(b"\n", b"\r\n"))
    assert list(map(identity, read(path))) == list(map(identity, [ENCLOSING, *MAIL]))


@pytest.mark.parametrize("top", [b"", BOM, b"\n", MBOX[: MBOX.index(b"\n") + 1]])
def test_a_message_file_is_never_split(tmp_path, top):
    assert read(saved(tmp_path, top + ENCLOSING, "saved.eml")) == [ENCLOSING]


@pytest.mark.parametrize("raw", [b"no headers\n", b"\n\nbody only\n", b"\0" + b"Subject: x\n"])
def test_a_file_named_as_a_message_is_one_however_it_starts(tmp_path, raw):
    assert read(saved(tmp_path, raw, "odd.eml")) == read(tmp_path) == [raw]


def test_a_byte_count_that_falls_short_cuts_nothing(tmp_path):
    crlf = emlx(MAIL[0]).replace(b"\n", b"\r\n")
    assert read(saved(tmp_path, crlf, "1.emlx")) == [MAIL[0].replace(b"\n", b"\r\n")]
    assert read(saved(tmp_path, b"12\n" + MAIL[0])) == [MAIL[0]]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (ENCLOSING.replace(b"\n", b"\r\n"), [ENCLOSING.replace(b"\n", b"\r\n")]),
        (MAIL[0] + b"x" * 200_000, [MAIL[0] + b"x" * 200_000]),
        (MBOX, MAIL),
        (gzip.compress(MBOX), MAIL),
        (b"", []),
    ],
    ids=["sieve", "long", "mbox", "gzip", "empty"],
)
@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
def test_pipes(content, expected, path):
    program = (
        "import sys; from spamfilter.mailboxes import read_mail, Config;"
        f"print([mail.raw for mail in read_mail([{path!r}], '', Config())]);"
        "assert not {'numpy', 'email'} & set(sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], input=content)
    assert output.decode().strip() == repr(expected)


@pytest.mark.parametrize(
    "mark", [b"X-Mozilla-Status: 0009\n", b"X-Mozilla-Status2: 00200000\n", b"X-Status: AD\n"]
)
def test_deleted_mail_is_skipped_and_counted(tmp_path, mark):
    kept = [b"X-Mozilla-Status: 8001\nX-Mozilla-Status2: 10000000\n" + MAIL[0], MAIL[1] + mark]
    path = saved(tmp_path, as_mbox([mark + MAIL[2], *kept, b"To: me\n" + mark + MAIL[2]]))
    remarks = []
    assert read(path, notify=remarks.append) == kept
    assert remarks == [f"{path}: skipped 2 marked as deleted."]


def test_the_servers_own_first_message_is_not_mail(tmp_path):
    data = b"Subject: DON'T DELETE THIS MESSAGE -- FOLDER INTERNAL DATA\nX-IMAP: 1 2\n\ntext\n"
    assert read(saved(tmp_path, as_mbox([data, *MAIL]))) == MAIL


def test_mbox_keys_outlast_flags_and_neighbours(tmp_path):
    path = saved(tmp_path, MBOX)
    box = open_mailbox(str(path), find_home(), Config())
    before, version = box.listing(), box.version()
    assert box.version() == version
    flagged = MAIL[2].replace(b"\n\n", b"\nStatus: RO\nX-UID: 7\nContent-Length: 1\n\n", 1)
    path.write_bytes(as_mbox([MAIL[1], flagged]))
    assert box.listing() == [(before[1].key, Mark.NONE), (before[2].key, Mark.SEEN)]
    assert [mail.raw for mail in box.read([before[0].key, before[2].key])] == [flagged]
    assert box.version() != version


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can read unnoticed")
def test_reading_leaves_the_sign_of_new_mail(tmp_path):
    path = saved(tmp_path, MBOX)
    os.utime(path, (1000, 2000))
    assert read(path) == MAIL
    assert path.stat().st_atime == 1000


TAKEOUT = [
    b"X-GM-THRID: 1\nX-Gmail-Labels: %s\n%s" % pair
    for pair in zip(
        [
            b'Inbox,Category\n Updates,"Tax, 2024"',
            b"Spam,Unread",
            b"=?UTF-8?Q?Papierkorb,Ge=C3=B6ffnet?=",
            b"Sent,Not Spam,C#",
            "Ruslpóstur".encode(),
        ],
        make_many("ham", 5),
        strict=True,
    )
]


@pytest.mark.parametrize(
    ("labels", "as_ham", "expected"),
    [
        ("", False, [0, 1, 2, 3, 4]),
        ("", True, [0, 3, 4]),
        ("#spam", False, [1]),
        ("#Spam", True, [1]),
        ("#Category Updates,C#", True, [0, 3]),
        ('#"Tax, 2024"', False, [0]),
        ("#Geöffnet", False, [2]),
        ("#Geöffnet", True, []),
        ("#-Ruslpóstur", True, [0, 3]),
    ],
)
def test_takeout_by_label(tmp_path, labels, as_ham, expected):
    path = saved(tmp_path, as_mbox(TAKEOUT), "all #1.mbox")
    assert read(f"{path}{labels}", as_ham=as_ham) == [TAKEOUT[index] for index in expected]


@pytest.mark.parametrize("word", [b"=?utf-7?q?+2AA-?=", b"=?x?b?!?=", b"=?utf-8?q?=ff=00=0d?="])
def test_a_damaged_label_hides_no_other(tmp_path, word):
    raw = b"X-Gmail-Labels: %s,Inbox\n%s" % (word, MAIL[0])
    assert read(f"{saved(tmp_path, as_mbox([raw]))}#Inbox") == [raw]


def test_takeout_says_what_it_left_out_and_which_labels_exist(tmp_path):
    path = saved(tmp_path, as_mbox(TAKEOUT))
    remarks = []
    read(path, as_ham=True, notify=remarks.append)
    assert "left out 2" in remarks[0]
    with pytest.raises(MailboxError, match=r"label 'spma'.*inbox.*spam"):
        read(f"{path}#Spma")


@pytest.mark.parametrize(
    "files",
    [
        {"2": MAIL[0], "9": MAIL[1], "10": MAIL[2], ",3": MAIL[0], "junk/1": MAIL[0]},
        {"a.eml": MAIL[0], "b.EML": MAIL[1], "c.txt": MAIL[2], "notes.txt": b"From me to you\n"},
        {"Inbox": MBOX, "Inbox.msf": b'// <!-- <mdb:mork:z v="1.4"/> -->\n'},
        {"2024-01.txt.gz": gzip.compress(as_mbox(MAIL[:2])), "2024-02.txt": as_mbox(MAIL[2:])},
        {"mbox": MBOX, "table_of_contents": b"\0\x0d\xbb\xa0"},
        {
            "Info.plist": b"<?xml version='1.0'?>\n",
            "A1/Data/Messages/9.emlx": emlx(MAIL[0]),
            "A1/Data/Messages/10.partial.emlx": emlx(MAIL[1]),
            "A1/Data/Messages/11.emlx": emlx(MAIL[2]),
            "A1/Data/Attachments/10/2/forwarded.emlx": emlx(MAIL[0]),
            "Child.mbox/B2/Data/Messages/12.emlx": emlx(MAIL[0]),
        },
        {
            "cur/1.a:2,S": MAIL[0],
            "new/2.b": MAIL[1],
            "cur/3.c:2,": gzip.compress(MAIL[2]),
            "cur/4.d:2,ST": MAIL[0],
            "tmp/5.e": MAIL[0],
            ".Junk/cur/6.f:2,": MAIL[0],
        }
        | {f"cur/{name}": content for name, content in LITTER.items()},
    ],
    ids=["mh", "eml", "thunderbird", "archive", "apple-export", "apple-store", "maildir"],
)
def test_folders_give_their_mail_and_nothing_else(tmp_path, files):
    assert read(fill(tmp_path / "Box.mbox", files | LITTER)) == MAIL


def test_maildir_follows_files_renamed_while_it_reads(tmp_path):
    fill(tmp_path, {"new/1": MAIL[0], "new/2": MAIL[1], "new/3": MAIL[1], "cur/4:2,R": MAIL[2]})
    box = open_mailbox(str(tmp_path), find_home(), Config())
    assert [listed.key for listed in box.listing()] == ["1", "2", "3", "4"]
    mails = box.read()
    assert next(mails).raw == MAIL[0]
    (tmp_path / "new/2").rename(tmp_path / "cur/2:2,S")
    (tmp_path / "new/3").unlink()
    assert [(mail.key, mail.raw) for mail in mails] == [("2", MAIL[1]), ("4", MAIL[2])]


def test_maildir_files_that_share_a_name_are_both_read(tmp_path):
    assert read(fill(tmp_path, {"new/1": MAIL[0], "cur/1:2,S": MAIL[1]})) == MAIL[:2]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"!BDN\0\0", r"Outlook \.pst"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", r"Outlook \.msg"),
        (b"PK\3\4", "zip archive"),
        (MBOX.decode().encode("utf-16"), "UTF-16"),
        (MBOX.replace(b"\n", b"\r"), "bare CR"),
        (b"%PDF-1.7\n", "not mail"),
        (b"name: value\n", "not mail"),
        (b"From the desk of the editor\n\nHello\n", "not mail"),
        (gzip.compress(MBOX)[:-20], "ended before"),
    ],
    ids=range(9),
)
def test_what_is_not_mail_is_named(tmp_path, content, cause):
    path = saved(tmp_path, content)
    with pytest.raises(MailboxError, match=f"{path}.*{cause}"):
        read(path)


def test_a_wrong_path_fails_before_any_mail_is_read(tmp_path):
    with pytest.raises(MailboxError, match="typo: No such file"):
        read_mail([str(saved(tmp_path, MBOX)), str(tmp_path / "typo")], find_home(), Config())
    with pytest.raises(MailboxError, match=r"no mail directly in .* holds inbox"):
        read(fill(tmp_path / "top", {"inbox/1": MAIL[0]}))


def test_the_format_samples(corpus):
    samples = corpus("format-samples")
    for name, count in [("simple", 3), ("unmunged", 2)]:
        assert len(read(samples / "mimekit" / "mbox" / f"{name}.mbox.txt")) == count
    paths = [*samples.glob("mikel-mail/**/*.eml"), *samples.glob("mimekit/messages/*")]
    assert len(paths) > 100
    for path in paths:
        (raw,) = read(path)
        assert raw and path.read_bytes().endswith((raw, raw + b"\n")), path
