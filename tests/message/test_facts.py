"""Facts about the sender, and what must not change a message's tokens. Model-written mail."""

import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter import SpamFilter
from spamfilter.features.packing import pack
from spamfilter.message.facts import describe_fact
from spamfilter.message.fields import MAX_READ_BYTES
from spamfilter.message.identity import identity
from tests.support.tokens import read_fields, words

HEADERS = {
    "Received": "from out.shop.co.uk (out.shop.co.uk [192.0.2.1]) by mx.example.org with ESMTP"
    " id 4F for <kim@example.org>; Mon, 4 May 2026 10:00:00 +0000",
    "Authentication-Results": "mx.example.org; dkim=fail; dkim=pass header.d=shop.co.uk;"
    " spf=pass smtp.mailfrom=b@bounce.shop.co.uk; dmarc=pass",
    "DKIM-Signature": "v=1; a=rsa-sha256;\n\td=Shop.co.uk; s=a",
    "From": "The Shop <news@mail.shop.co.uk>",
    "Reply-To": "help@shop.co.uk",
    "To": "kim@example.org",
    "Subject": "Re: May sale",
    "Date": "Mon, 4 May 2026 10:00:00 +0100",
    "Message-ID": "<1@out.shop.co.uk>",
    "Content-Type": "text/plain; charset=utf-8",
}


def mail(body="See https://www.shop.co.uk/sale", **changes):
    headers = HEADERS | {name.replace("_", "-"): value for name, value in changes.items()}
    lines = [f"{name}: {value}\n" for name, value in headers.items() if value is not None]
    return f"{''.join(lines)}\n{body}\n".encode()


def facts(raw):
    return set(read_fields(raw).facts.split())


def test_a_message_whose_parts_belong_together():
    same = {
        f"{part}_same"
        for part in ["name", "reply", "id", "signer", "envelope", "links", "route", "text"]
    }
    checks = {"spf_pass", "dkim_pass", "dmarc_pass"}
    others = {"tld_uk", "hops_1", "date_plain", "east_0100", "to_other"}
    others |= {"recipients_1", "thread_claimed"}
    assert facts(mail()) == same | checks | others | {"agree_2", "agree_4", "agree_6"}


@pytest.mark.parametrize(
    ("changes", "fact"),
    [
        ({"Reply_To": "help@other.co.uk"}, "reply_other"),
        ({"Reply_To": '"<help@shop.co.uk>" (<a@shop.co.uk>) <a@thief.example>'}, "reply_other"),
        ({"Reply_To": "NEWS@mail.shop.co.uk (News)"}, "reply_self"),
        ({"From": "a@one.github.io", "Reply_To": "a@two.github.io"}, "reply_other"),
        ({"From": "a@bücher.de", "body": "http://xn--bcher-kva.de www.b.de"}, "links_some"),
        ({"From": '"help@bank.example" <a@shop.co.uk>'}, "name_address"),
        ({"From": "=?utf-8?q?Robin?= <robin7@shop.co.uk>"}, "name_user"),
        ({"From": "Your Bank <a@shop.co.uk>"}, "name_other"),
        ({"From": "a@shop.co.uk"}, "name_missing"),
        ({"From": "Nobody <>"}, "from_broken"),
        ({"From": None}, "from_broken"),
        ({"From": "a@hop.co.uk"}, "route_other"),
        ({"From": "a@out.shop.co"}, "route_other"),
        ({"From": "a@hop.co.uk"}, "under_2"),
        ({"To": "undisclosed-recipients:;"}, "to_broken"),
        ({"Message_ID": "<1@laptop>"}, "id_local"),
        ({"Cc": "a@b.org, c@d.org"}, "recipients_2"),
        ({"In_Reply_To": "<1@example.org>"}, "thread_reply"),
        ({"Subject": "May sale"}, "thread_new"),
        ({"Message_ID": None}, "id_missing"),
        ({"DKIM_Signature": "d=mailer.example; bd=shop.co.uk"}, "signer_other"),
        ({"DKIM_Signature": None}, "signer_missing"),
        ({"Authentication_Results": "spf=softfail smtp.mailfrom=x.example"}, "envelope_other"),
        ({"Authentication_Results": None, "Received_SPF": "Fail (no)"}, "spf_fail"),
        ({"Date": "4 May 2026 10:00:00 -0700"}, "west_0700"),
        ({"Date": "yesterday"}, "date_odd"),
        ({"Received": None}, "hops_0"),
        ({"body": "http://shop.co.uk@192.0.2.9/"}, "links_numeric"),
        ({"body": "http://shop.co.uk.thief.example/"}, "links_other"),
        ({"body": "www.shop.co.uk and www.other.example"}, "links_some"),
    ],
)
def test_each_fact_is_found_and_has_plain_words(changes, fact):
    found = facts(mail(**changes))
    assert fact in found - facts(mail())
    assert not [each for each in found if "_" in describe_fact(each)]


@given(st.sampled_from(list(HEADERS)), st.text('a7.@<>"(;=\\é{ ', max_size=20))
def test_every_token_of_the_field_is_a_fact_in_plain_words(name, value):
    raw = mail(**{name: value})
    assert words(raw, "facts") == set(map(describe_fact, facts(raw)))


def test_mail_with_no_sender_has_no_facts():
    assert facts(b"Subject: hi\n\nhttp://example.com/\n") == set()


def test_the_source_is_the_list_or_else_the_address():
    assert words(mail(), "source") == {"news@mail.shop.co.uk"}
    assert words(mail(List_Id='"A <b>"\n <Talk.例え.org>'), "source") == {"talk.例え.org"}
    assert words(mail(List_Id="talk.example.org", From=None), "source") == {"talk.example.org"}
    assert words(mail(From="Nobody", List_Id="<>"), "source") == set()


def test_sources_that_differ_in_the_middle_are_different_tokens():
    empty = read_fields(b"")
    batch = [empty._replace(source=f"noreply@{name}.example.com") for name in ("one", "two")]
    assert len(set(pack(batch))) == 2


def test_explain_says_it_plainly():
    with SpamFilter() as spam_filter:
        spam_filter.learn(
            [mail(f"note {n}") for n in range(5)],
            [mail(f"offer {n}", Reply_To="a@thief.example") for n in range(5)],
        )
        clues = spam_filter.explain(mail("hello", Reply_To="b@else.example")).clues
    pushes = {clue.text: clue.log_odds for clue in clues if clue.field == "facts"}
    assert pushes["replies go to another domain"] > 0


DELIVERY = [
    b"Return-Path: <b@elsewhere.example>\nDelivered-To: kim@example.org\n",
    b"Received: from mx.example.org ([198.51.100.7])\n\tby store with LMTP id 1; 4 May 2026\n",
    b"Received: from localhost (localhost [IPv6:::1]) by mx (Postfix) with ESMTP; 4 May 2026\n",
    b"Received: from mx ([10.0.0.7] helo=mx) by store with esmtp (Exim 4.96); 4 May 2026\n",
    b"Received: from pop.example.org [198.51.100.7]\n\tby desk with POP3 (fetchmail); 4 May 2026\n",
    b"Received: by mx.example.org (Postfix, from userid 8) id 1; 4 May 2026\n",
    b"Received: (qmail 7 invoked from network); 4 May 2026\n",
    b"X-Spam-Prev-Subject: Sale\nX-Original-Subject: Sale\nX-Spam-Report: bad\nX-Spam: Yes\n",
    b"X-Rspamd-Server: a\nX-Spamd-Result: b\nX-Org-MailScanner: c\nX-Assp-ID: d\nX-purgate: e\n",
]


@given(st.lists(st.sampled_from(DELIVERY), min_size=1), st.sampled_from([{}, {"Received": None}]))
def test_delivery_and_other_filters_change_nothing(lines, changes):
    assert read_fields(b"".join(lines) + mail(**changes)) == read_fields(mail(**changes))


@pytest.mark.parametrize(
    "client", ["[10.0.0.7] (unknown [192.0.2.1])", "[192.0.2.1] (helo=[192.168.0.2])"]
)
def test_a_client_cannot_pass_for_local_by_its_greeting(client):
    assert "192.0.2.1" in words(mail(Received=f"from {client} by mx; 4 May 2026"), "route")


TAGS = """
    ***SPAM***|*****SPAM*****|*** SPAM ***|[SPAM]|[spam]|{Spam?}|[SPAM 7.3]|[SPAM: 7.3/5.0]|(SPAM)
    |SPAM:|[SPAM]:|*****SPAM(7.3)*****|[Possible Spam]|[SUSPECTED SPAM]|{Definitely Spam?}|**JUNK**
    |[?? Probable Spam]|++SPAM++|<<Spam>>|[SPAM] [7.3]|[SPAM-HIGH]|[СПАМ]|[SPAM] ***SPAM***
"""


@pytest.mark.parametrize("tag", [tag.strip() for tag in TAGS.split("|")])
def test_another_filters_tag_is_no_token(tag):
    encoded = base64.b64encode(f"{tag} Re: May sale".encode()).decode()
    for written, shown in {
        f"{tag} Re: May sale": None,
        f"Re: {tag} May sale": None,
        f"{tag} =?utf-8?q?Re:_May_sale?=": f"{tag} Re: May sale",
        f"=?utf-8?b?{encoded}?=": f"{tag} Re: May sale",
    }.items():
        fields = read_fields(mail(Subject=written, Thread_Topic=written))
        plain = read_fields(mail(Thread_Topic="May sale"))
        assert fields == plain._replace(subject=shown or written)


def test_a_tag_reaches_no_field_even_when_it_is_quoted():
    raw = mail("> Subject: ***SPAM*** May sale", Subject="Re: [SPAM] May sale")
    for field in ("subject", "body", "phrases", "fragments"):
        assert words(raw, field) == words(mail("> Subject: May sale"), field)


@pytest.mark.parametrize(
    "subject", ["[spam-tools] Hi", "Spam: what to do", "NO SPAM: really", "(spam filter broke)"]
)
def test_a_subject_about_spam_is_kept(subject):
    assert read_fields(mail(Subject=subject)).untagged_subject == subject


@pytest.mark.parametrize(
    ("lines", "width"), [(300, 900), (100, 1), (30_000, 1), (100, MAX_READ_BYTES // 90)]
)
def test_padding_headers_hide_nothing(lines, width):
    padding = b"".join(b"X-Pad-%d: %s\n" % (n, b"x" * width) for n in range(lines))
    assert pack([read_fields(padding + mail())]) == pack([read_fields(mail())])


def test_padding_inside_a_header_hides_nothing():
    padding = "\n " * 200_000
    padded = mail(Subject=padding + HEADERS["Subject"], From=padding + HEADERS["From"])
    assert pack([read_fields(padded)]) == pack([read_fields(mail())])


def test_a_padded_message_keeps_the_identity_that_the_first_release_gave_it():
    raw = b"X-Pad: %s\n" % (b"x" * 900) * 300 + b"Subject: hi\n\nbody\n"
    assert identity(raw).hex() == "97594720eda412facea22f4a32a8481d"
