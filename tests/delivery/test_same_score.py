"""A message scores the same at the real Postfix's milter as its stored copy does anywhere."""

import re
import smtplib

from spamfilter import SpamFilter
from tests.support import smtp
from tests.support.daemon import Daemon, run_hook, wait_for
from tests.support.dovecot import Dovecot
from tests.support.programs import free_port
from tests.support.recipes import stored

# XCLIENT has Postfix take a loopback client for one of these. Nothing ever connects to them.
CLIENTS = {
    "local": "",
    "named": "NAME=out.shop.example REVERSE_NAME=out.shop.example ADDR=192.0.2.1",
    "nameless": "NAME=[UNAVAILABLE] REVERSE_NAME=[UNAVAILABLE] ADDR=192.0.2.2",
    "unconfirmed": "NAME=[UNAVAILABLE] REVERSE_NAME=out.shop.example ADDR=192.0.2.3",
}
XCLIENT_SETTINGS = """
smtpd_authorized_xclient_hosts = 127.0.0.1
smtpd_client_connection_count_limit = 0
"""
MAIL = b"From: Shop <news@shop.example>\nTo: kim@example.test\nSubject: Note %d\n\nHello.\n"
# The route is all that tells these apart, so any difference in it moves the score.
HOPS = {
    "ham": b"from helo.shop.example (out.shop.example [192.0.2.1]) by mx for <named@example.test>",
    "spam": b"from x (unknown [192.0.2.3]) by mx.example.test (Postfix) with ESMTP\n"
    b"Received: from localhost ([127.0.0.1]) by mx.example.test with LMTP",
}


def probability(raw):
    return re.search(rb"X-Spamfilter: \w+; probability=([\d.]+)", raw)[1].decode()


def send(port, client, users):
    with smtplib.SMTP("127.0.0.1", port, local_hostname="helo.shop.example") as server:
        server.ehlo()
        if client:
            assert server.docmd("XCLIENT", client)[0] == 220
            server.ehlo()
        recipients = [f"{user}@{smtp.DOMAIN}" for user in users]
        for number in (100, 101):
            server.sendmail("b@else.example", recipients, (MAIL % number).replace(b"\n", b"\r\n"))


def test_every_route_gives_one_score(tmp_path):
    with SpamFilter(tmp_path) as spam_filter:
        spam_filter.learn(
            ham=[b"Received: %s\n" % HOPS["ham"] + MAIL % n for n in range(4)],
            spam=[b"Received: %s\n" % HOPS["spam"] + MAIL % n for n in range(4, 8)],
        )
    milter = f"inet:127.0.0.1:{free_port()}"
    settings = f"smtpd_milters = {milter}\n{XCLIENT_SETTINGS}"
    with (
        Daemon(tmp_path, "--milter", milter) as daemon,
        Dovecot("protocols = imap lmtp") as dovecot,
        smtp.postfix(dovecot.lmtp_port, settings) as port,
        SpamFilter(tmp_path) as spam_filter,
    ):
        for user, client in CLIENTS.items():
            send(port, client, [user])
        send(port, CLIENTS["named"], ["first", "second", "third"])
        seen = set()
        for user in [*CLIENTS, "third"]:
            wait_for(lambda user=user: len(stored(dovecot.maildir(user))) == 2)
            for _, raw in stored(dovecot.maildir(user)):
                result = spam_filter.classify(raw)
                assert probability(raw) == f"{result.probability:.4f}"
                assert probability(run_hook(raw, "--home", tmp_path)) == probability(raw)
                assert probability(daemon.ask("PROCESS", raw)) == probability(raw)
                seen.add(probability(raw))
    assert len(seen) >= 4
