"""The verdicts that the lists give, and what a forger gains from them."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter import SpamFilter
from spamfilter.engine.senders.addresses import read_senders
from spamfilter.engine.senders.correspondents import changing_correspondents
from spamfilter.engine.senders.editing import check_entries, put_on, take_off
from spamfilter.engine.senders.proof import prove
from tests.support.daemon import train
from tests.support.senders import BOSS, FAIL, PASS, RECEIVED, SERVER, mail_from, report, trust


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    train(folder)
    trust(folder, SERVER)
    return folder


@pytest.fixture(autouse=True)
def model(trained, home):
    shutil.copytree(trained, home)


def put(home, name, *senders, user=None):
    put_on(str(home), name, [entry for each in senders for entry in check_entries(each)], user)


def write_to(home, address):
    with changing_correspondents(str(home)) as correspondents:
        correspondents.add({address: 1})


def verdict(home, raw, user=None):
    with SpamFilter(home, user=user) as spam_filter:
        return spam_filter.classify(raw).verdict


@pytest.mark.parametrize("entry", [BOSS, "@work.example"])
@pytest.mark.parametrize(
    ("headers", "of_spam"),
    [
        ([PASS], "ham"),
        ([RECEIVED, PASS], "ham"),
        ([report("dkim=pass header.d=mail.work.example")], "ham"),
        ([report("dkim=fail header.d=x.example; dkim=pass header.i=@work.example")], "ham"),
        ([report("spf=none"), report("DKIM=Pass header.d=Work.Example")], "ham"),
        ([report("dmarc=pass", f"{SERVER.upper()}/4F2A1 1")], "ham"),
        ([], "unsure"),
        ([report("none")], "unsure"),
        ([report("spf=pass smtp.mailfrom=work.example; dmarc=none")], "unsure"),
        ([report("dkim=pass header.d=evil.example")], "unsure"),
        ([report("dkim=pass header.d=work.example.evil.example")], "unsure"),
        ([report("dkim=pass header.d=evil.example header.i=@work.example")], "unsure"),
        ([report("dmarc=pass header.from=evil.example")], "unsure"),
        ([report("dmarc=bestguesspass header.from=work.example")], "unsure"),
        ([FAIL], "spam"),
        ([report("dkim=pass header.d=work.example; dmarc=fail")], "spam"),
    ],
)
def test_the_servers_report_decides_for_an_allowed_sender(home, entry, headers, of_spam):
    put(home, "allowed", entry)
    assert verdict(home, mail_from(f"The Boss <{BOSS}>", *headers)) == of_spam
    assert verdict(home, mail_from(BOSS, *headers, label="ham")) == "ham"


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        ([report("dmarc=pass", "mx.evil.example")], "unsure"),
        ([report("dmarc=pass", f"{SERVER}.evil.example")], "unsure"),
        ([report("dmarc=pass", f"evil.{SERVER}")], "unsure"),
        ([report("dmarc=pass", f"({SERVER}) mx.evil.example")], "unsure"),
        (["Authentication-Results: dmarc=pass header.from=work.example"], "unsure"),
        ([f"ARC-{PASS}", f"X-Original-{PASS}"], "unsure"),
        ([report("none", "other.example"), PASS], "unsure"),
        ([report("spf=none"), RECEIVED, PASS], "unsure"),
        ([report("dmarc=none"), PASS], "unsure"),
        ([report("spf=none (a; dmarc=pass b)")], "unsure"),
        ([report('spf=none smtp.mailfrom="a; dmarc=pass b"@evil.example')], "unsure"),
        ([report(f"spf=none {' ' * 7940}; dkim=pass header.d=work.example{'s' * 99}")], "unsure"),
        ([report("dmarc=fail", "mx.evil.example")], "unsure"),
        ([FAIL, PASS], "spam"),
        ([FAIL, RECEIVED, PASS], "spam"),
    ],
)
def test_a_forged_report_confirms_nothing(home, headers, expected):
    put(home, "allowed", BOSS)
    assert verdict(home, mail_from(BOSS, *headers)) == expected


def test_a_report_in_the_body_confirms_nothing(home):
    put(home, "allowed", BOSS)
    assert verdict(home, mail_from(BOSS) + f"\n{PASS}\n".encode()) == "unsure"


@pytest.mark.parametrize(
    ("servers", "header", "expected"),
    [
        ([], PASS, "unsure"),
        (["*.home.example"], PASS, "ham"),
        (["*.home.example"], report("dmarc=pass", "mx.evilhome.example"), "unsure"),
        (["unnamed"], "Authentication-Results: spf=pass;dmarc=pass action=none", "ham"),
        (["unnamed"], PASS, "unsure"),
    ],
)
def test_the_settings_name_the_servers(home, servers, header, expected):
    put(home, "allowed", BOSS)
    (home / "trusted-servers.txt").write_text(SERVER)
    trust(home, *servers)
    assert verdict(home, mail_from(BOSS, header)) == expected


@pytest.mark.parametrize(
    "sender",
    [
        f"{BOSS} <x@evil.example>",
        f'"{BOSS}" <x@evil.example>',
        f'"Boss <{BOSS}>" <x@evil.example>',
        f'"\\" <{BOSS}> \\"" <x@evil.example>',
        f"x@evil.example ({BOSS})",
        f"x@evil.example (a (b) <{BOSS}>)",
        "=?utf-8?q?boss=40work.example?= <x@evil.example>",
        f"=?utf-8?q?<{BOSS}>?= <x@evil.example>",
        f'"{BOSS}"@evil.example',
        f"{BOSS}@evil.example",
        "x@evil.example@work.example",
        f"{BOSS}, x@evil.example",
        f"x@evil.example, Boss <{BOSS}>",
        f"<{BOSS}> <x@evil.example>",
        f"Team: {BOSS}, x@evil.example;",
        f"{BOSS}\nFrom: x@evil.example",
        f"x@evil.example\nFROM : {BOSS}",
        f"{BOSS}\nFrom: Nobody",
        f"{BOSS},{' ' * 3000}x@evil.example",
        f"{BOSS}\0.evil.example",
        f"x@evil.example\nReply-To: {BOSS}\nSender: {BOSS}\nReturn-Path: <{BOSS}>",
        "boss@work.example.evil.example",
        "boss@evilwork.example",
        "boss@w0rk.example",
        "boss@w\N{CYRILLIC SMALL LETTER O}rk.example",
        "boss@wor\N{KELVIN SIGN}.example",
        "boss@\N{FULLWIDTH LATIN SMALL LETTER W}ork.example",
        "boss@work.example\N{ZERO WIDTH SPACE}",
        "boss@work.example\N{NO-BREAK SPACE}x",
    ],
    ids=lambda sender: ascii(sender[:50]),
)
def test_posing_as_an_allowed_sender_gains_nothing(home, sender):
    put(home, "allowed", BOSS, "@work.example")
    assert verdict(home, mail_from(sender, report("dmarc=pass"))) == "spam"


@pytest.mark.parametrize(
    ("entry", "sender"),
    [
        (BOSS, "BOSS@Work.Example"),
        (BOSS, f"{BOSS} (The Boss)"),
        (BOSS, f'"Boss, The" <{BOSS}>'),
        (BOSS, f"Boss, The\n <{BOSS}>"),
        (BOSS, f"{BOSS} <{BOSS}>"),
        (BOSS, f"=?utf-8?q?B=C3=B6ss?= < {BOSS} >"),
        (BOSS, f'"Boss :-(" <{BOSS}>'),
        ("@work.example", "news@mail.work.example"),
        ("@Bücher.example", "a@xn--bcher-kva.example"),
        ("a@xn--bcher-kva.example", "a@bücher.example"),
        ("o'neil+x@work.example", "O'Neil+x@work.example"),
    ],
)
def test_a_sender_is_known_however_it_is_written(home, entry, sender):
    put(home, "allowed", entry)
    assert verdict(home, mail_from(sender).replace(b"\n", b"\r\n")) == "unsure"
    put(home, "blocked", entry)
    assert verdict(home, mail_from(sender, label="ham")) == "spam"


def test_a_public_suffix_covers_nobodys_domain(home):
    put(home, "allowed", "@co.uk")
    assert verdict(home, mail_from("a@shop.co.uk")) == "spam"


@pytest.mark.parametrize(
    "sender",
    [
        f"a@b.example, {BOSS}",
        f"a@b.example\nFrom: {BOSS}",
        f"{BOSS}.",
        " " * 3000 + BOSS,
        '"a b"@work.example',
    ],
)
def test_an_odd_from_does_not_escape_a_block(home, sender):
    put(home, "blocked", "@work.example")
    put(home, "allowed", "a@b.example")
    assert verdict(home, mail_from(sender, label="ham")) == "spam"


def test_the_narrower_entry_prevails(home):
    put(home, "blocked", "@work.example", "pest@good.work.example")
    put(home, "allowed", BOSS, "@good.work.example")
    senders = [BOSS, "a@work.example", "a@good.work.example", "pest@good.work.example"]
    verdicts = [verdict(home, mail_from(each, label="ham")) for each in senders]
    assert verdicts == ["ham", "spam", "ham", "spam"]
    assert verdict(home, mail_from(BOSS, FAIL, label="ham")) == "spam"


@pytest.mark.parametrize("gap", ["\f", "\x85", "\u2028"])
def test_changing_a_list_makes_no_entry_of_a_comment(home, gap):
    written = f"# Blocked once:{gap}{BOSS}\n\n@pests.example\n"
    (home / "blocked.txt").write_text(written, "utf-8")
    put(home, "blocked", "@more.example")
    assert (home / "blocked.txt").read_text("utf-8") == written + "@more.example\n"


def test_an_entry_on_both_lists_is_allowed(home):
    for name in ("allowed.txt", "blocked.txt"):
        (home / name).write_text(BOSS)
    assert verdict(home, mail_from(BOSS)) == "unsure"


def test_a_block_outranks_having_been_written_to(home):
    write_to(home, BOSS)
    assert verdict(home, mail_from(BOSS, PASS)) == "ham"
    put(home, "blocked", "@work.example")
    assert verdict(home, mail_from(BOSS, PASS, label="ham")) == "spam"


def test_a_users_lists_outrank_the_sites_and_hold_for_nobody_else(home):
    put(home, "blocked", BOSS)
    put(home, "allowed", "@work.example", user="ann")
    write_to(home, "friend@b.example")
    good = mail_from(BOSS, PASS, label="ham")
    assert [verdict(home, good, user) for user in ("ann", "bob", None)] == ["ham", "spam", "spam"]
    assert verdict(home, mail_from("friend@b.example"), "ann") == "spam"


def test_a_ruling_leaves_the_score_alone_and_an_open_filter_sees_changes(home):
    raw = mail_from(BOSS, PASS)
    with SpamFilter(home) as spam_filter:
        plain = spam_filter.classify(raw)
        put(home, "allowed", BOSS)
        ruled = spam_filter.classify(raw)
        assert (ruled.verdict, ruled.score_verdict, ruled[1:5]) == ("ham", "spam", plain[1:5])
        assert spam_filter.explain(raw).result == ruled
        take_off(str(home), "allowed", [BOSS])
        assert spam_filter.classify(raw) == plain


def test_workers_follow_the_lists(home):
    put(home, "allowed", BOSS)
    messages = [mail_from(BOSS, number=number) for number in range(3000)]
    with SpamFilter(home, workers=2) as spam_filter:
        assert {result.verdict for result in spam_filter.classify_many(messages)} == {"unsure"}


def test_the_lists_hold_without_a_model(tmp_path):
    home = tmp_path / "new"
    trust(home, SERVER)
    put(home, "allowed", BOSS)
    put(home, "blocked", "@pests.example")
    messages = [mail_from(BOSS, PASS), mail_from(BOSS), mail_from("a@pests.example")]
    assert [verdict(home, raw) for raw in messages] == ["ham", "unsure", "spam"]


def test_junking_a_correspondent_ends_their_allowance_until_it_is_taken_back(home):
    write_to(home, BOSS)
    first, second, later = (mail_from(BOSS, number=number) for number in (901, 902, 903))
    with SpamFilter(home) as spam_filter:
        spam_filter.learn(spam=[mail_from(BOSS, FAIL)])
        assert spam_filter.classify(later).verdict == "unsure"
        spam_filter.learn(spam=[first, second])
        assert spam_filter.classify(later).match is None
        spam_filter.forget([first])
        assert spam_filter.classify(later).match is None
        spam_filter.learn(ham=[second])
        assert spam_filter.classify(later).match.list == "correspondent"


_PIECES = [BOSS, "x@evil.example", *'<>()",;:\\@ \t\0.', "work.example", "dmarc=", "dkim=pass"]


@given(st.lists(st.sampled_from(_PIECES) | st.text(max_size=3), max_size=12).map("".join))
def test_no_text_in_a_name_or_a_comment_counts(text):
    quoted = text.replace("\\", "\\\\").replace('"', '\\"').replace("\0", "")
    assert read_senders(f'"{quoted}" <a@b.example>') == (["a@b.example"], "a@b.example")
    assert prove(BOSS, f'{SERVER}; spf=none smtp.mailfrom="{quoted}"', [SERVER]) == "none"
    assert read_senders(f"{text}\0{BOSS}")[1] is None
