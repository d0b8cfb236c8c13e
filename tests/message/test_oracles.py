"""Our reading of HTML against Beautiful Soup's, and of MIME against the `email` package's."""

import email
import html
import re

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.message.headers import plain_lines, split_headers
from spamfilter.message.markup import read_html
from spamfilter.message.mime import walk
from tests.support.invariants import check_reading, check_stamp
from tests.support.mail import read_set

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ELEMENTS = [
    *("<p>%s</p>", "<B>%s</B>", '<a href="x>y" title=\'"\'>%s</a>', "<td\nnowrap>%s</td>"),
    *("<!-- <p> -- -->%s", "<style>a>b{}</style>%s", "<script>a<b</script>%s", "<br/>%s"),
]
documents = st.recursive(
    st.text("ab é<>&\"'=-;#", max_size=6).map(html.escape) | st.just("&eacute;&#8364;&#x41;"),
    lambda inner: st.builds(str.__mod__, st.sampled_from(ELEMENTS), st.lists(inner).map("".join)),
)


def squeezed(text):
    return "".join(text.split())


def agrees_with_soup(markup):
    soup = BeautifulSoup(markup, "html.parser")
    page = read_html(markup)
    if not page.hidden:
        return squeezed(page.text) == squeezed(soup.get_text())
    return sorted(squeezed(page.text + page.hidden)) == sorted(squeezed(soup.get_text()))


def text_parts(raw, kind="text/"):
    parts = walk(*split_headers(plain_lines(raw)))
    return [part.text() for part in parts if part.content.media_type.startswith(kind)]


def files(folder):
    return [path for path in sorted(folder.rglob("*")) if path.is_file()]


@given(documents)
def test_generated_html(markup):
    assert agrees_with_soup(markup)


@pytest.mark.parametrize(("name", "step"), [("recent-spam", 1), ("spamassassin", 6)])
def test_real_html(corpus, name, step):
    mail = read_set(corpus(name))[::step]
    parts = [part for _, raw in mail for part in text_parts(raw, "text/html")]
    # Redaction has cut closing quotes. Browsers then hide what follows, and html.parser does not.
    parts = [part for part in parts if not re.search(r'href="mailto:[^"]*(?:<|\Z)', part)]
    assert len(parts) > 100
    assert sum(map(agrees_with_soup, parts)) >= 0.98 * len(parts)


def email_texts(raw):
    """Yield each text part that the `email` package decodes without finding a fault."""
    message = email.message_from_bytes(raw)
    # It takes each block of a delivery report for a message.
    if any(part.defects or "status" in part.get_content_type() for part in message.walk()):
        return
    for part in message.walk():
        if part.get_content_maintype() == "text":
            try:
                text = part.get_payload(decode=True).decode(part.get_content_charset("ascii"))
            except (LookupError, UnicodeError):
                continue
            # Browsers, and we, read these Latin-1 controls as Windows-1252.
            if not part.defects and not any("\x80" <= each <= "\x9f" for each in text):
                yield text


@pytest.mark.parametrize("name", ["format-samples", "recent-spam"])
def test_every_file_parses_and_agrees_with_the_email_package(corpus, name):
    compared, differing = 0, []
    for path in files(corpus(name)):
        raw = path.read_bytes()
        check_reading(raw)
        check_stamp(raw)
        if path.parent.name == "mbox":
            continue
        ours = squeezed("".join(text_parts(raw))).replace(">", "")
        for text in email_texts(raw):
            compared += 1
            if squeezed(text[:50_000]).replace(">", "") not in ours:
                differing.append(path.name)
    assert compared > 80
    assert not differing
