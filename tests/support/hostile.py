"""Mail built to make a parser slow or greedy. Run as a module, it measures each under caps:

python -m tests.support.hostile MESSAGE_BYTES MEMORY_BYTES [STEMMING]
"""

import base64
import itertools
import json
import multiprocessing
import resource
import sys
import tempfile
import time

from spamfilter import SpamFilter
from spamfilter.message.stamp import stamp
from tests.support.mail import make_many

HTML = b"Content-Type: text/html; charset=utf-8\n\n"
MULTIPART = b"Content-Type: multipart/mixed; boundary=b\n\n"
QUOTED = b"Content-Transfer-Encoding: quoted-printable\n"
BASE64 = b"Content-Transfer-Encoding: base64\n"
ATTACHED = b"Content-Type: message/rfc822\n"
NESTED = b"".join(
    b"Content-Type: multipart/mixed; boundary=%d.\n\n--%d.\n" % (level, level)
    for level in range(25)
)
CALENDAR = b"Content-Type: text/calendar\n\nBEGIN:VCALENDAR\n"
# Opaque S/MIME up to its content, with every length left open.
SIGNED = b"Content-Type: application/pkcs7-mime\n\n" + bytes.fromhex(
    "3080 06092a864886f70d010702 a080 3080 020101 3100 3080 06092a864886f70d010701 a080 2480"
)
ACCENTS = "\u0301\u0316".encode()
WORDS = b"=?a?q?=E9?==?b?q?=E9?="

# Each message is an opening, and then one piece over and over, or a piece for each number.
FLOODS = {
    "headers": (b"", b"a:\n"),
    "subjects": (b"", b"Subject:x\n"),
    "received": (b"", b"Received:;1 Jan x 0:0\n"),
    "dates": (b"Date: ", b"1 , "),
    "folds": (b"Subject:", b"\n "),
    "indents": (b"", b" \n"),
    "old stamps": (b"", b"X-Spam-Flag:\n"),
    "folded stamp": (b"X-Spam-Flag:", b"\n "),
    "header name": (b"", b"a"),
    "header names": (b"", b"x-" + b"a" * 98 + b":\n"),
    "space before colon": (b"a", b" "),
    "separators": (b"", b"From \n"),
    "quoted separators": (b"\n", b">From \n"),
    "quotes": (b"\n>From \n", b">"),
    "returns": (b"", b"\r\n"),
    "NULs": (b"", b"\0"),
    "encoded words": (b"Subject: ", WORDS),
    "unfinished words": (b"Subject: ", b"=?a?q?"),
    "file names": (MULTIPART, b"--b\nContent-Type: a/b; name=%s\n\n" % (WORDS * 85)),
    "parameters": (b"Content-Type: text/plain", b"; name "),
    "parts": (MULTIPART, b"--b\n\nx\n"),
    "parts of headers": (MULTIPART, b"--b\n" + b"a:\n" * 80_000),
    "parts of tags": (MULTIPART, b"--b\n" + HTML + b"<a>&a" * 52_000 + b"\n"),
    "parts without charset": (MULTIPART, b"--b\n\n" + b"\xe9\xa4a" * 90_000 + b"\n"),
    "near boundaries": (NESTED + MULTIPART, b"\n--bb"),
    "likely boundaries": (NESTED + MULTIPART, b"\n--x"),
    "long boundary": (MULTIPART.replace(b"=b", b"=" + b"-" * 1900), b"\n" + b"-" * 1901),
    "deep multiparts": (b"", NESTED),
    "deep messages": (b"", ATTACHED + b"\n"),
    "deep quoting": ((ATTACHED + QUOTED + b"\n") * 40, b"=x"),
    "deep strays": (ATTACHED, b"x\n"),
    "deep digests": (b"Content-Type: multipart/digest; boundary=b\n\n", b"--b\n\n\n"),
    "one line": (b"\n", b"a"),
    "equals signs": (QUOTED + b"\n", b"="),
    "soft breaks": (QUOTED + b"\n", b"= "),
    "padding": (BASE64 + b"\n", b"QQ=="),
    "base64 lines": (ATTACHED + BASE64 + b"\n", b"\n"),
    "base64 spaces": (BASE64 + b"\n\na", b" "),
    "links": (b"\n", b"://"),
    "deep tags": (HTML, b"<div><b>"),
    "angles": (HTML, b"<"),
    "open tags": (HTML, b"<a "),
    "attributes": (HTML + b"<a ", b"="),
    "attribute spaces": (HTML + b"<a b=", b" "),
    "open quotes": (HTML, b"<a b=\"><a b='>"),
    "comments": (HTML, b"<!--"),
    "dashes": (HTML + b"<!--", b"-"),
    "styles": (HTML, b"<style <"),
    "entities": (HTML, b"&" + b"a" * 31),
    "long number": (HTML + b"&#", b"9"),
    "surrogate entities": (HTML, b"&#xD800;"),
    "surrogates": (b"Subject: =?utf-16?b?%s?=\n\n" % base64.b64encode(b"\0\xd8"), b"\xed\xa0\x80"),
    "accents": (HTML + b"a", ACCENTS),
    "subject accents": (b"Subject: a", ACCENTS),
    "ligatures": (HTML, "\ufdfa".encode()),
    "stray end tags": (HTML + b"<i>" * 20_000, b"</b>"),
    "misnested tags": (HTML, b"<b>" * 20 + b"<div>" * 20 + b"</b>" * 20),
    "distinct tags": (HTML, lambda number: b"<a%x style=color:#%06x>" % (number, number)),
    "distinct short tags": (HTML, lambda number: b"<a%x>" % number),
    "parts of distinct tags": (
        MULTIPART,
        lambda number: b"<a%x>" % number if number % 40_000 else b"\n--b\n" + HTML,
    ),
    "attribute names": (HTML + b"<a ", lambda number: b"%x " % number),
    "declarations": (HTML + b"<a style=", lambda number: b"color:%x;" % number),
    "backgrounds": (HTML + b"<a style=", lambda number: b"background:%x-a,b%x;" % (number, number)),
    "rules": (HTML + b"<style>", lambda number: b".a%x p{color:red}" % number),
    "selectors": (HTML + b"<style>", lambda number: b"a%x{top:0}" % number),
    "rules and tags": (
        HTML + b"<style>%s</style>" % b"".join(b".a%x>*{top:0}" % each for each in range(9000)),
        lambda number: b"<b class=a%x>" % (number % 9000),
    ),
    "classes": (HTML + b"<style>.a .b{top:0}</style><b class='%s'>" % (b"a " * 99_999), b"<i>"),
    "at-rules": (HTML + b"<style>", b"@media a{"),
    "style comments": (HTML + b"<style>", b"/* "),
    "style elements": (HTML, lambda number: b"<style>a%x{top:0}</style>" % number),
    "distinct words": (b"\n", lambda number: b"%x " % number),
    "look-alikes": (HTML, "aа\u200bж ".encode()),
    "parts to detect": (MULTIPART, lambda number: b"--b\n\n%s\n" % (b"\xe9%x\xa4" % number * 300)),
    "flowed lines": (b"Content-Type: text/plain; format=flowed; delsp=yes\n\n", b" \n"),
    "uuencoded openings": (b"\n", b"begin 644 a\n"),
    "uuencoded lines": (b"\nbegin 644 a\n", b"M" * 61 + b"\n"),
    "uuencoded part": (b"Content-Transfer-Encoding: uuencode\n\n", b"!a\n!!\n"),
    "spaced base64": (BASE64 + b"\n", b"aA a\n"),
    "calendar lines": (CALENDAR, b"SUMMARY;a=b:c\n"),
    "calendar parameters": (CALENDAR + b"SUMMARY", b';a="b"'),
    "calendars": (MULTIPART, b"--b\n" + CALENDAR + b"SUMMARY%s:c\n" % (b";a=b" * 20_000)),
    "signed chunks": (SIGNED, b"\x04\x01a"),
    "signed nesting": (SIGNED, b"\x24\x80"),
    "escapes": (b"\n", b"\x1b$B"),
}


def _flood(piece, size):
    if isinstance(piece, bytes):
        return piece * (size // len(piece) + 1)
    flood, pieces = bytearray(), map(piece, itertools.count())
    while len(flood) <= size:
        flood += next(pieces)
    return bytes(flood)


def measure(size, max_bytes, stemming=None):
    """Print the CPU seconds that each message takes to be scored, stamped and learned."""
    resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))
    resource.setrlimit(resource.RLIMIT_CPU, (100, 100))
    with tempfile.TemporaryDirectory() as home:
        with SpamFilter(home) as spam_filter:
            spam_filter.learn(make_many("ham", 3), make_many("spam", 3), stemming=stemming)
        for name in FLOODS:
            # The hook has a process for each message, so the limits hold for each by itself.
            child = multiprocessing.get_context("fork").Process(
                target=_try, args=(home, name, size)
            )
            child.start()
            child.join()
            assert child.exitcode == 0, name


def _try(home, name, size):
    opening, piece = FLOODS[name]
    raw = opening + _flood(piece, size)
    with SpamFilter(home) as spam_filter:
        start = time.process_time()
        result = spam_filter.classify(raw)
        stamp(raw, result)
        scored = time.process_time()
        learned = not spam_filter.learn(spam=[raw]).unreadable
    seconds = max(scored - start, time.process_time() - scored)
    print(json.dumps([name, result.reason, learned, round(seconds, 2)]), flush=True)


if __name__ == "__main__":
    measure(int(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:])
