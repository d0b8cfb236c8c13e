import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.cli.review.plain_text import CUT, MAX_CHARACTERS, MAX_LINES, body_text
from spamfilter.message.headers import split_headers
from spamfilter.message.mime import walk

HTML = "Content-Type: text/html; charset=utf-8\n\n"
PLAIN = "Content-Type: text/plain; charset=utf-8\n\n"


def shown(message):
    return body_text(walk(*split_headers(message.encode())))


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<h1>One</h1><p>two\n  three<br>four<p>five", "One\n\ntwo three\nfour\n\nfive"),
        ("<ul><li>a<li>b</ul>c", "• a\n• b\n\nc"),
        ("<ul><li><p>a</p></li></ul>", "• a"),
        ("<table><tr><td>a<td>b<tr><td>c<td>d</table>", "a b\nc d"),
        ("V<b>ia</b><!-- x -->gra &amp; &lt;b&gt; &amp;lt;", "Viagra & <b> &lt;"),
        ("<pre>a\n  b   c</pre>", "a\n  b   c"),
        ("<title>t</title><style>p{top:0}</style><script>x()</script>a", "a"),
        ("<style>.x{display:none}</style><p class=x>salad</p>a<i hidden>dressing</i>", "a"),
        ("<img src=//t.example/p width=1 height=1 alt=spy><img alt='Buy &amp; go'>", "[Buy & go]"),
        ("<a href='https://bank.example@x.example/'>bank.example</a>", "bank.example <x.example>"),
        (r"<a href='https://x.example\@bank.example/'>Log in</a>", "Log in <x.example>"),
        ("<a href='http://[broken'>a</a> <a href=#top>b</a>", "a b"),
        ("<a href=https://x.example><img src=a.png></a>", "<x.example>"),
        ("https://x.example/", "https://x.example/"),
        ("<![broken[ a ]]>b", "b"),
        ("<div>" * 5000 + "deep", "deep"),
    ],
    ids=lambda value: value[:30],
)
def test_html_reads_as_it_would_in_a_mail_program(markup, text):
    assert shown(HTML + markup) == text


def test_plain_text_keeps_its_lines_and_its_angle_brackets():
    assert shown(PLAIN + "a <b>\n\n\n\n> c\td\n") == "a <b>\n\n> c     d"


def test_the_part_that_a_reader_sees_is_shown_unless_it_is_blank():
    both = f"Content-Type: multipart/alternative; boundary=b\n\n--b\n{PLAIN}twin\n--b\n{HTML}"
    assert shown(both + "<p>page\n--b--\n") == "page"
    assert shown(both + "<p>\n--b--\n") == "twin"


@pytest.mark.parametrize(
    "message", [PLAIN + "a " * 9000, PLAIN + "a\n" * 900, HTML + "<p>a" * 9000]
)
def test_a_long_message_is_cut_and_says_so(message):
    text = shown(message)
    assert text.endswith(CUT)
    assert len(text) < MAX_CHARACTERS + 50 and text.count("\n") < MAX_LINES + 2


PIECES = [
    *(
        "\x1b[2J",
        "\x1b]8;;x\x07",
        "\x9b",
        "\u202e",
        "\u2066",
        "\x1e",
        "\r",
        "\0",
        "&#27;",
        "&#x202e;",
    ),
    *(
        "<pre>",
        "</pre>",
        "<p>",
        "<img alt='",
        "'>",
        "<a href='//",
        "</a>",
        "<",
        "<![",
        "<title>",
        "a",
    ),
]


@given(st.sampled_from([HTML, PLAIN]), st.lists(st.sampled_from(PIECES) | st.text(max_size=3)))
def test_whatever_a_message_holds_only_printable_text_comes_out(header, pieces):
    assert shown(header + "".join(pieces)).replace("\n", "").isprintable()


def test_no_hostile_message_takes_long_or_much_memory():
    """Past either cap the process is ended. Time that grew with the square would take hours."""
    program = """
import resource
from spamfilter.cli.review.plain_text import body_text
from spamfilter.message.headers import plain_lines, split_headers
from spamfilter.message.mime import walk
from tests.support.hostile import CALENDAR, FLOODS, HTML, _flood
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
for opening, piece in FLOODS.values():
    if opening.startswith((HTML, CALENDAR)):
        body_text(walk(*split_headers(plain_lines(opening + _flood(piece, 600_000)))))
"""
    subprocess.run([sys.executable, "-W", "error", "-c", program], check=True)
