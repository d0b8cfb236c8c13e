"""What a mail reader hides is left out, and what it shows never is."""

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from spamfilter.message.markup import read_html
from spamfilter.message.markup.reader import MAX_TAGS
from tests.support.tokens import read_fields

HIDING = [
    *("display:none", "DISPLAY : None !important", "display:block;display:none"),
    *("display:none!important;display:block", "display:/* ; */none", "visibility:hidden"),
    *("visibility:collapse", "opacity:0", "opacity:.01", "opacity:0%", "font-size:0"),
    *("font-size:1px", "font-size:2pt", "font-size:.1em", "font-size:5%", "font:0/0 a"),
    *("font:bold 1px serif", "max-height:0;overflow:hidden", "width:1px;overflow:hidden"),
    *("color:white", "color:#FFF", "color:#fefefe", "color:rgb(255, 255, 255)"),
    *("color:hsl(0,0%,100%)", "color:transparent", "color:rgba(0,0,0,0)", "color:#0000"),
    *("color:navy;background:#000080", "background-color:#000", "text-indent:-9999px"),
    *("color:#fff;background:transparent", "position:absolute;left:-999em"),
    *("clip:rect(0,0,0,0)", "transform:scale(0)"),
]
SHOWING = [
    *("display:block", "display:none;display:block", "mso-hide:all", "opacity:.5", "height:0"),
    *("font-size:8px", "font-size:.7em", "font-size:1vw", "font:400 12px/0 a", "line-height:0"),
    *("overflow:hidden;height:20px", "overflow:hidden;width:1%", "color:#ccc", "left:-9999px"),
    *("color:#fff;background:#06c", "color:#fff;background:#fff url(a.png)", "color:var(--a)"),
    *("color:#fff;background-image:linear-gradient(red,blue)", "border-color:#fff"),
    *("color:#fff;background:rgba(0,0,0,.5)", "color:transparent;background-clip:text"),
    *("color:#fff;position:absolute", "font-size:calc(0px + 1em)", "font-size:-1px"),
]
PLACES = [
    '<div style="%s">word</div>',
    "<div style='%s'><table><tr><td><p><b>word</table></div>",
    '<style>p{margin:0} .a, .b{%s}</style><span class="c B">word</span>',
    "<i id=a>word</i><style><!-- #a{%s} --></style>",
    "<style>@media screen{div.a > i{%s}}</style><div class=a><i>word</i></div>",
    "<style>@import 'x'; section u{%s}</style><section><p><u>word</u></section>",
]


def seen(markup):
    return read_html(markup).text.split()


def fields_of(markup):
    return read_fields(f"Content-Type: text/html; charset=utf-8\n\n{markup}".encode())


@pytest.mark.parametrize("style", HIDING + SHOWING)
def test_a_style_wherever_it_is_set(style):
    expected = ["before", "after"] if style in HIDING else ["before", "word", "after"]
    for place in PLACES:
        assert seen(f"before {place % style} after") == expected, place


@pytest.mark.parametrize(
    "markup",
    [
        # Each shows "yes" and nothing else.
        "<title>no</title><template><p>no</template><p hidden>no</p>yes",
        "<head><title>no<body>yes",
        "<p style=display:none>no<p>yes",
        "<ul><li hidden>no<ul><li>no</ul>no<li>yes</ul>",
        "<table><tr hidden><td>no<tr><td hidden><div>no<td>yes</table>",
        "<div hidden><div>no</div>no<br></span></p>no</div>yes",
        "<div hidden><table><td></div>no</table></div>yes",
        "<div hidden>" + "<span>" * 500 + "no</div>yes",
        "<img hidden><br style=display:none><input hidden>yes",
        "<div hidden><p style=display:block>no</div><p hidden style=display:block>yes",
        "<div style=visibility:hidden>no<b style=visibility:visible>yes</b></div>",
        "<div style=opacity:0><b style=opacity:1>no</b></div>yes",
        "<td style=font-size:0><div style=font-size:14px>yes</div><i style=font-size:2em>no</i>",
        "<div style=font-size:0><font size=1>yes</font><b style=font-size:inherit>no</b>",
        "<body bgcolor=000000 text=white>yes<font color=Black>no</font>",
        "<table bgcolor=#003366><tr><td><font color=white>yes<td bgcolor=white style=color:#fff>no",
        "<table><td background=a.png style=color:#fff>yes</table>",
        "<table bgcolor=black>yes<tr><td>no</table>",
        "<table><td bgcolor='red;display:none'>yes</table>",
        "<body bgcolor=black><p><font color=white><p>yes</font> no",
        "<body bgcolor=black><b><font color=white></b>yes</font> no",
        "<b><div style=background:#000;color:#fff></b><font color=white>yes",
        "<div style=color:#fff>no <a href=x>yes</a> <a href=x style=color:inherit>no</a>",
        "<!--[if mso]>no<![endif]--><!--[if !mso]><!-->yes<!--<![endif]-->",
        "<!--[if mso]><style>p{display:none}</style><![endif]--><p>yes",
        "<style>body{background:#111}</style><p style=color:#fff>yes<p>no",
        "<style>.a{display:none}</style><p class=a style=display:block>yes<p class=ab hidden>no",
        "<style>.a{display:none!important}</style><p class=a style=display:block>no<p>yes",
        "<style>#b{display:block}p.a{display:none}</style><p class=a id=b>yes<p class=a>no",
        "<style>p{top:0}p, p{display:none}</style><p>no</p>yes",
        "<style>.a.b{display:none}</style><p class=a>yes<p class='b a'>no",
        "<style>p:not(.a, .b){display:none}</style><p class=b>yes",
        "<style>.a>i{display:none}</style><p class=a><i>no</i><b><i>yes",
        "<style>.a{color:#fff}.b .a{color:#000}</style><p class=a>no<p class=b><i class=a>yes",
        "<style>div div{display:none}p+p,p:last-child,p:hover{display:none}</style><div><p>yes",
        "<style>@media (max-width:600px){.a{display:none!important}}</style><p class=a>yes",
        "<style>@media (max-width:600px){p[class=a]{display:block!important}}</style>"
        "<p class=a style=display:none>yes<p style=display:none>no",
        "<style>@media (max-width:1px){p{display:block!important}}</style><p hidden>no</p>yes",
        "<style>@media print{p{display:none}i{display:inline}}</style><p>yes<i hidden>no",
        "<style media=print>p{display:none}</style><p>yes",
        "<style>@keyframes a{from{opacity:0}}.a{display:none}</style>yes<p class=a>no",
        "<style>a[x-detected]{color:#fff}</style><a href=x>yes</a><a x-detected>no</a>",
        "<style amp4email-boilerplate>body{visibility:hidden}</style><body>yes",
        "<p style=color:red><b>yes</b><i style=background:red>no",
        "<p style=background:#ddd><br><b style=color:#fff>yes</b><b style=color:#ddd>no",
        "<p style=font-size:6px>yes<i style=font-size:.9em><i style=font-size:.7em>no",
        "<style>.a{overflow:hidden}</style><p style=height:0>yes<p class=a style=height:0>no",
        "<style>.a{left:-999px}</style><p class=a>yes<p class=a style=position:fixed>no",
        "<style>html{color:#fff}</style>no<p style=color:#000>yes</p>no",
        "<table><td><b><span hidden>no</td><td>yes",
        "<table hidden><ul>yes<td>no",
        "<p style style=display:none>yes",
        "y<span hidden>no</span>e<div hidden>no</div><i style=font-size:0>no</i>s",
    ],
    ids=lambda markup: markup[:70],
)
def test_as_a_browser_shows_it(markup):
    assert seen(markup) == ["yes"]


def test_words_stay_apart_in_a_container_of_no_size():
    cell = "<span style=font-size:14px>%s</span>"
    markup = f"<div style=font-size:0>{cell % 'a'}<br>{cell % 'b'}\n{cell % 'c'}</div>"
    assert seen(markup) == ["a", "b", "c"]


def test_text_past_the_limit_on_tags_is_still_read():
    assert seen("<b></b>" * MAX_TAGS + "<p>one<style>a{}</style><p>two") == ["one", "two"]


STYLES = ["", "display:none", "visibility:hidden", "visibility:visible"]
RULES = "<style>.gone{display:none} section em{display:none}</style>"
trees = st.recursive(
    st.text("abc", min_size=1, max_size=3).map(" {} ".format),
    lambda inner: st.builds(
        '<{0} class="{1}" style="{2}">{3}</{0}>'.format,
        st.sampled_from(["div", "span", "section", "em"]),
        st.sampled_from(["", "", "kept", "gone"]),
        st.sampled_from(STYLES),
        st.lists(inner, max_size=4).map("".join),
    ),
)


@given(trees)
def test_what_is_left_of_beautiful_soups_tree(markup):
    soup = BeautifulSoup(markup, "html.parser")
    for element in soup.select('.gone, section em, [style="display:none"]'):
        element.extract()
    words = []
    for text in soup.find_all(string=True):
        styles = [parent.get("style") for parent in text.parents]
        if next((style for style in styles if style in STYLES[2:]), "") != "visibility:hidden":
            words += text.split()
    assert seen(RULES + markup) == words


colours = st.tuples(*[st.integers(0, 255)] * 3) | st.integers(150, 215).map(lambda grey: [grey] * 3)


@given(colours, colours)
def test_any_colour_is_hidden_on_one_near_it(ink, paper):
    markup = f"<p style=background:#{bytes(paper).hex()}><i style=color:#{bytes(ink).hex()}>word"
    contrast = max(abs(one - other) for one, other in zip(ink, paper, strict=True))
    assert seen(markup) == ["word"] * (contrast >= 24)


def test_how_much_is_hidden_is_a_token():
    def bins(hidden):
        structure = fields_of(f"<div hidden>{hidden}</div>hello").structure
        return [word for word in structure.split() if word.startswith("hidden")]

    assert bins("&zwnj;&nbsp;" * 100) == []
    assert (bins("a" * 100), bins("a" * 5000)) == (["hidden_7"], ["hidden_13"])


def test_hidden_links_are_left_out():
    markup = "<div hidden><a href=http://a.example.org/>a</a></div><a href=http://b.example.org/>b"
    assert fields_of(markup).links == "b.example.org/"


def test_alt_text_is_read_unless_its_image_is_out_of_sight():
    markup = (
        '<td style="font-size:0"><img src=a alt="Caf&eacute; prize"></td>'
        "<img alt=pixel width=1 height=1><img alt=speck style='height:0'><p hidden><img alt=gone>"
    )
    assert fields_of(markup).body == "Café prize"
