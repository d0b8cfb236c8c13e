"""Where links lead, however they are written or wrapped."""

import base64
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from publicsuffixlist import PSLFILE, PublicSuffixList

from spamfilter.message.domains import registered_domain
from spamfilter.message.links import find_links
from tests.support.tokens import words

SHOWN = "prizes.example.net/claim"
TARGET = f"https://{SHOWN}?id=7"


def escaped(url):
    return quote(url, safe="")


def proofpoint_2(url):
    text = quote(url, safe="/").replace("-", "%2D").replace("_", "%5F")
    return (
        f"https://urldefense.proofpoint.com/v2/url?u={text.replace('%', '-').replace('/', '_')}&d=D"
    )


WRAPPERS = [
    lambda url: f"https://eur01.safelinks.protection.outlook.com/?url={escaped(url)}&data=05%7C02",
    lambda url: f"https://gcc02.safelinks.protection.outlook.com/ap/w-5/?a=1&url={escaped(url)}",
    lambda url: f"https://urldefense.proofpoint.com/v1/url?u={escaped(url)}&k=x",
    proofpoint_2,
    lambda url: f"https://linkprotect.cudasvc.com/url?a={escaped(url)}&c=E,1,x&typo=1",
    lambda url: f"https://www.google.co.uk/url?sa=t&q={escaped(url)}&usg=x",
    lambda url: f"https://secure-web.cisco.com/1aB-c_d/{escaped(url)}",
    lambda url: f"https://l.facebook.com/l.php?u={escaped(url)}&h=x",
    lambda url: f"https://protect.checkpoint.com/v2/___{url}___.YzJ1",
    lambda url: f"https://a.trendmicro.com:443/wis/clicktime/v1/query?url={escaped(url)}&umid=1",
    lambda url: (
        "https://eu-west-1.protection.sophos.com?d=example.net&u="
        + base64.urlsafe_b64encode(url.encode()).decode()
    ),
]


@given(st.lists(st.sampled_from(WRAPPERS), min_size=1, max_size=4))
def test_gateways_are_unwrapped_in_any_order(wrappers):
    url = TARGET
    for wrap in wrappers:
        url = wrap(url)
    assert find_links(f"See <{url}> now", False) == [SHOWN]
    assert find_links(url.replace("&", "&amp;"), True) == [SHOWN]


@pytest.mark.parametrize(
    "address",
    [
        f"https://urldefense.com/v3/__{TARGET}__;!!Ab!cd$",
        f"https://urldefense.com/v3/__https:/{SHOWN}*top__;Iw!!Ab!cd$",
        "https://urldefense.us/v3/__https://prizes.example.net/**Bim__;Y2xh!!Ab$",
        f"https://www.google.com/amp/s/{SHOWN}",
        f"https://www.google.com/url?q={TARGET}",
        f"HTTPS://EUR01.SAFELINKS.PROTECTION.OUTLOOK.COM/?URL={escaped(TARGET)}",
        "https:&#x2F;&#x2F;prizes.example.net&#x2F;claim",
        "&#104;ttps&#58&#047;/prizes&period;example&#46;net&sol;claim",
        "https&colon;//pri%7Aes.example.net/claim",
        f"https://bank.example{'x' * 200}:secret@{SHOWN}",
        "https:\\\\prizes.example.net\\claim",
        f"https:/{SHOWN}",
        f"https:///{SHOWN}",
        f"//{SHOWN}",
        SHOWN,
    ],
)
def test_an_address_in_html_gives_its_real_host(address):
    assert find_links(f'<a href="{address}">Open</a>', True) == [SHOWN]
    raw = f'Content-Type: text/html\n\n<a href="{address}">Open</a>'.encode()
    assert words(raw, "links") == {"prizes", "example", "net", "claim"}


@pytest.mark.parametrize(
    ("text", "links"),
    [
        ("Go to www.prizes.example.", ["www.prizes.example"]),
        ("WWW.PRIZES.XYZ/A or prizes.co.uk/b?c", ["WWW.PRIZES.XYZ/A", "prizes.co.uk/b"]),
        ("At...prizes.com, or (bit.ly/x1", ["prizes.com", "bit.ly/x1"]),
        ("https://www.example.com/a.org/b", ["www.example.com/a.org/b"]),
        ("kim@example.com kim@www.example.org first.net@mail.example.com", []),
        ("notes.txt, setup.py, e.g./i.e. 1.5/2, yes.and/or /usr/lib.net/x", []),
        # A stranger's host is not believed, and nor is a gateway with nothing inside.
        (f"http://thief.example/url?q={escaped(TARGET)}", ["thief.example/url"]),
        (f"http://l.facebook.com.thief.example/?u={TARGET}", ["l.facebook.com.thief.example/"]),
        ("https://www.google.com/url?sa=t", ["www.google.com/url"]),
        ("https://protect-eu.mimecast.com/s/Ab?domain=example.net", ["example.net"]),
    ],
)
def test_links_in_plain_text(text, links):
    assert find_links(text, False) == links


def test_an_address_may_leave_its_scheme_to_the_page():
    assert words(b'Content-Type: text/html\n\n<a href="//prizes.xyz">Go</a>', "links") == {
        "prizes",
        "xyz",
    }


def test_domains_agree_with_the_lists_own_library():
    library = PublicSuffixList()
    lines = Path(PSLFILE).read_text(encoding="utf-8").splitlines()
    rules = [line.lstrip("!").replace("*", "any") for line in lines if line and line[0] != "/"]
    assert len(rules) > 5000
    for host in [f"{start}{rule}" for rule in [*rules, "unlisted"] for start in ("", "a.b.")]:
        assert registered_domain(host) == (library.privatesuffix(host) or host)


def test_one_domain_has_one_spelling():
    assert registered_domain("WWW.xn--bcher-kva.de.") == "bücher.de"
    assert registered_domain("192.0.2.1") == "192.0.2.1"
