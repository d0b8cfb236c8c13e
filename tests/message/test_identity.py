"""A message is the same message, with the same score, whatever delivery and storage do to it."""

import re
import smtplib
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spamfilter import SpamFilter
from spamfilter.config import Config
from spamfilter.mailboxes import read_mail
from spamfilter.message.arrival import arrival_time
from spamfilter.message.identity import identity
from spamfilter.message.stamp import stamp
from spamfilter.system.home import find_home
from tests.support.dovecot import Dovecot
from tests.support.invariants import HAM, SEPARATOR, SPAM
from tests.support.mail import make_mail, make_many, read_set
from tests.support.programs import require

HEAD = b"From: news@example.org\nTo: inbox@example.com\nSubject: lunch\n"
ADDED = (
    b"Return-Path: <bounce@example.org>\nDelivered-To: inbox@example.com\nStatus: RO\nX-Status: A\n"
    b"X-UID: 7\nX-Keywords: Junk\nX-IMAPbase: 1 2\nX-Mozilla-Status: 0001\nX-GM-THRID: 17\n"
    b"X-Gmail-Labels: Spam,\n Unread\nX-Spam-Status: Yes, casino\nX-Bogosity: Spam\nLines: 3\n"
    b"Content-Length: 12\nX-Rspamd-Score: 9\n"
)
CHANGES = {
    "spam stamp": lambda raw: stamp(raw, SPAM),
    "ham stamp": lambda raw: stamp(raw, HAM),
    "CRLF": lambda raw: re.sub(rb"\r?\n", b"\r\n", raw),
    "LF": lambda raw: raw.replace(b"\r\n", b"\n"),
    "mboxo": lambda raw: raw.replace(b"\nFrom ", b"\n>From "),
    "mboxrd": lambda raw: re.sub(rb"\n(>*From )", rb"\n>\1", raw),
    "separator": lambda raw: SEPARATOR + raw,
    "blank lines": lambda raw: raw + b"\n\n",
    "headers on top": lambda raw: ADDED + raw,
    "headers below": lambda raw: re.sub(rb"\n(?=\r?\n)", b"\n" + ADDED, raw, count=1),
}
LINES = [b"\n", b"From here\n", b">From there\n", b"X-Spam-Flag: YES\n", b"free lunch", b"\r\0\xe9"]
KINDS = [b"", b"Content-Type: text/html\n", b"Content-Transfer-Encoding: quoted-printable\n"]

bodies = st.lists(st.sampled_from(LINES) | st.binary(max_size=4)).map(b"".join)
messages = st.builds(
    lambda kind, body: HEAD + kind + b"\n" + body + b"\n", st.sampled_from(KINDS), bodies
)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    with SpamFilter(tmp_path_factory.mktemp("model")) as spam_filter:
        spam_filter.learn(make_many("ham", 30), [ADDED + raw for raw in make_many("spam", 30)])
        yield spam_filter


@settings(max_examples=200)
@given(messages, st.lists(st.sampled_from(sorted(CHANGES)), min_size=1, max_size=5))
def test_identity_and_score_survive(trained, raw, changes):
    changed = raw
    for change in changes:
        changed = CHANGES[change](changed)
    assert identity(changed) == identity(raw)
    assert trained.classify(changed) == trained.classify(raw)


@pytest.mark.parametrize("change", CHANGES)
def test_real_mail_keeps_its_identity_and_score(trained, corpus, change):
    mail = [raw for _, raw in read_set(corpus("recent-spam"))[::2]]
    changed = list(map(CHANGES[change], mail))
    assert list(map(identity, changed)) == list(map(identity, mail))
    assert list(trained.classify_many(changed)) == list(trained.classify_many(mail))


def test_trace_headers_refolding_and_broken_lines_change_nothing():
    raw = b"To: a@example.org, b@example.org\nSubject: hi\n\n" + b"x" * 1500 + b"\n"
    relayed = (
        b"Received: by mx.example.com; 1 Jan 2024 10:00 +0000\nSUBJECT :hi \n"
        b"To: a@example.org,\n\tb@example.org\n\n" + b"x" * 998 + b"\n " + b"x" * 502
    )
    assert identity(relayed) == identity(raw)


def test_different_messages_differ():
    one_id = b"Message-ID: <1@example.org>\n"
    mail = [
        *(head + b"\n" + body for head in (HEAD, HEAD + one_id) for body in (b"a", b"A", b"b")),
        *(b"%s: 1\n\na" % name for name in b"Cc Date From Message-ID Subject To".split()),
        *(
            b"Subject: 1a\n\n",
            b"no headers",
            b"none here",
            b"http://a.example",
            b"http://b.example",
        ),
        *(HEAD + b"\n" + b"x" * 5_000_000 + end for end in (b"1", b"2")),
    ]
    assert len(set(map(identity, mail))) == len(mail)


def test_the_digest_never_changes():
    raw = HEAD + b"Cc: <team@example.com>\nDate: today\nMessage-ID: <1@a>\n\n> one\ttwo\0\n"
    assert identity(raw).hex() == "841ff548dc80a67fc32d2a849fbc4394"


AWKWARD = [
    make_mail("ham", 1),
    HEAD + b"\nFrom the top\n\nFrom here\n>From there\n>>From afar\n.\n..\n",
    HEAD + b"\nquoted:\n\n" + SEPARATOR + b"Subject: inner\n\ntext\n",
    HEAD + b"Content-Length: 3\n\ntoo short\n\nFrom here\n",
    HEAD + b"Content-Length: 9999\n\ntoo long\n",
    HEAD + b"Status: RO\nX-UID: 3\nX-Keywords: a\n\nno final newline",
    HEAD + b"\nNUL \0 and 8-bit \xe9\x80\n",
    HEAD + b"Cc: NUL \0 here\n\ntext\n",
    HEAD + b"\nbare \r and doubled\r\r\nreturns\r",
    HEAD + b"Cc: doubled\r\r\n\r\r\nbody: text\r\r\n",
    (HEAD + b"\nCRLF\n\nFrom here\n").replace(b"\n", b"\r\n"),
    HEAD + b"\n" + b"long " * 20_000 + b"\n",
    HEAD + b"Cc: " + b"team@example.org, " * 500 + b"\n\nlong header\n",
    HEAD + b"\n\n\nblank lines\n\n\n\n",
    HEAD + b"no blank line\nbefore the body\n",
    HEAD + b"not a header\nCc: late@example.org\n\ntext\n",
    HEAD + b"From stray line\n\ntext\n",
    HEAD + b"Cc:\n \n folded\n\ntext\n",
    HEAD,
    HEAD + b"Cc: unfinished",
    b"Subject : obsolete\nFrom : news@example.org\n\ntext\n",
    SEPARATOR + b">" + SEPARATOR + HEAD + b"\ntwo separators\n",
    b"\xef\xbb\xbf" + HEAD + b"\nbyte-order mark\n",
    b"no header here\nSubject: late\n\ntext\n",
]


def identities(path):
    return [
        identity(mail.raw) for mail in read_mail([str(path)], find_home(), Config(), notify=print)
    ]


@pytest.mark.parametrize("form", ["mbox", "maildir/"])
@pytest.mark.parametrize("agent", ["procmail", "maildrop"])
def test_delivery_agents(tmp_path, agent, form):
    program = require(agent)

    def deliver(number, raw):
        box, rules = tmp_path / f"{number}{form}", tmp_path / f"{number}.rules"
        for name in ("cur", "new", "tmp") if form != "mbox" else ():
            (box / name).mkdir(parents=True)
        rules.write_text(f":0\n{tmp_path}/{number}{form}\n" if procmail else f'to "{box}"\n')
        rules.chmod(0o600)
        options = ["-f", "sender@example.com", "-m"] if procmail else []
        subprocess.run([program, *options, rules], input=raw, check=True, timeout=60)
        return identities(box)

    procmail = agent == "procmail"
    mail = AWKWARD + [stamp(raw, SPAM) for raw in AWKWARD]
    # All at once, since procmail sleeps for a second after it creates an mbox.
    with ThreadPoolExecutor(len(mail)) as pool:
        found = list(pool.map(deliver, range(len(mail)), mail))
    assert found == [[identity(raw)] for raw in AWKWARD * 2]


@pytest.mark.parametrize("storage", ["maildir:~/Maildir", "mbox:~/mail"])
def test_dovecot_by_lmtp_and_imap(storage):
    with Dovecot(f"protocols = imap lmtp\nmail_location = {storage}") as server:
        with smtplib.LMTP("127.0.0.1", server.lmtp_port, "client.example") as lmtp:
            for raw in AWKWARD:
                lmtp.sendmail("sender@example.com", ["inbox"], CHANGES["CRLF"](raw))
        with server.client("inbox") as client:
            for raw in AWKWARD:
                client.append("INBOX", raw)
            client.select_folder("INBOX")
            client.add_flags(client.search(), ["\\Seen", "$Junk"])
            client.move(client.search(), "Junk")
            client.select_folder("Junk")
            answers = client.fetch(client.search(), "BODY.PEEK[]")
            fetched = [answer[b"BODY[]"] for answer in answers.values()]
        folder = {"maildir:~/Maildir": "Maildir/.Junk", "mbox:~/mail": "mail/Junk"}[storage]
        on_disk = identities(server.folder / "home" / "inbox" / folder)
    pairs = zip(AWKWARD * 2, fetched, strict=True)
    assert not [copy[:500] for raw, copy in pairs if identity(raw) != identity(copy)]
    assert sorted(on_disk) == sorted(map(identity, AWKWARD * 2))


@pytest.mark.parametrize(
    ("head", "time"),
    [
        (b"Received: a (b; c);\r\n 1 Jan 1970\r\n 01:00:07 +0100\r\nDate: 2 Jan 1970 0:0 GMT", 7),
        (b"Received: undated\nTo: a;\nreceived: b; 1 Jan 1970 00:00:08 GMT", 8),
        (b"Received: a; soon\nDate: Thu, 1 Jan 1970 00:00:09 +0000", 9),
        (b"Date: 1 Jan 2024 99999999999999999999:00 +0000", 0),
        (b"Date: 1 Jan 99999 10:00 +0000", 0),
        (b"Subject: none\r\n\r\nDate: 1 Jan 2024 10:00 +0000", 0),
    ],
)
def test_arrival_time(head, time):
    assert arrival_time(head + b"\n\ntext\n") == time
