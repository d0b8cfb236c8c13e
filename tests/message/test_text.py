"""However mail is encoded, its words are those of the clean form."""

import base64
import quopri
import unicodedata

import pytest

from spamfilter import SpamFilter
from tests.support.tokens import plain, read_fields, words

CHINESE = "恭喜您获得本月的大奖，请点击链接领取奖金。"
JAPANESE = "おめでとうございます。今月の賞金を受け取るには、こちらをご覧ください。"
THAI = "ยินดีด้วยคุณได้รับรางวัลใหญ่ประจำเดือนนี้"
RUSSIAN = "Поздравляем, вы выиграли главный приз этого месяца"
FRENCH = "Félicitations, vous avez gagné le café préféré des élèves"
ENGLISH = "claim the prize before the offer ends"
BASE64 = base64.b64encode(ENGLISH.encode())


def same_words(raw, text, field="body"):
    expected = words(plain(text))
    assert expected
    assert words(raw, field) == expected


@pytest.mark.parametrize(
    ("label", "codec", "text"),
    [
        ("gb2312", "gbk", CHINESE + "镕"),
        ("gb2312", "gb18030", CHINESE + "㐀"),
        ("iso-8859-8-i", "iso8859-8", "שלום עולם"),
        ("windows-874", "cp874", THAI),
        ("ks_c_5601-1987", "cp949", "안녕하세요 똠방"),
        ("Shift_JIS", "cp932", JAPANESE + "髙"),
        ('"ISO-2022-JP"', "iso2022_jp_ext", JAPANESE + "ｾｰﾙ"),
        ("iso-8859-1", "cp1252", "cœur 5€"),
        ("utf-16", "utf-16", FRENCH),
        ("utf-16", "utf-16-be", "\ufeff" + FRENCH),
        ("utf-8", "utf-8-sig", FRENCH),
        ("iso-8859-1", "utf-8-sig", FRENCH),
        ("utf-16", "utf-8-sig", FRENCH),
        ("utf-8", "utf-16", FRENCH),
        ("utf-7", "utf-7", RUSSIAN),
        ("unicode-1-1-utf-7", "utf-7", FRENCH),
        ("us-ascii", "utf-8", FRENCH),
        ("uft-8", "utf-8", RUSSIAN),
        ("widnows-1251", "cp1251", RUSSIAN),
        ("zlib", "utf-8", FRENCH),
        ('""', "utf-8", CHINESE),
        ("", "latin-1", FRENCH),
        *((None, codec, RUSSIAN) for codec in ("utf-8", "koi8-r", "cp1251")),
        *((None, codec, JAPANESE) for codec in ("shift_jis", "euc-jp", "iso2022_jp")),
        (None, "gbk", CHINESE),
        (None, "utf-8", CHINESE * 30),
        (None, "iso2022_jp", JAPANESE * 30),
        (None, "cp1251", "a long line " * 500 + RUSSIAN),
        (None, "latin-1", FRENCH),
        (None, "cp1252", "now only £5"),
        (None, "cp1252", "così va il mondo"),
        (None, "iso8859-2", "Dziękujemy za zamówienie, paczkę wyślemy już jutro"),
    ],
    ids=lambda value: str(value)[:14],
)
def test_charsets_as_mailers_name_them(label, codec, text):
    parameter = "" if label is None else f"; charset={label}"
    same_words(f"Content-Type: text/plain{parameter}\n\n".encode() + text.encode(codec), text)


@pytest.mark.parametrize("sentence", [CHINESE, JAPANESE, THAI], ids=["zh", "ja", "th"])
def test_part_of_an_unspaced_sentence_is_recognised(sentence):
    part = words(plain(sentence[12:19]))
    assert len(part) > 2
    assert part <= words(plain(sentence))


@pytest.mark.parametrize(
    ("written", "clean"),
    [
        *((text.upper(), text.lower()) for text in (ENGLISH, FRENCH, RUSSIAN, "λόγος straße")),
        ("İNDİRİM KAZANDINIZ", "indirim kazandınız"),
        (unicodedata.normalize("NFD", "İNDİRİM"), "indirim"),
        *((unicodedata.normalize("NFD", text), text) for text in (FRENCH, JAPANESE, "한국 Việt")),
        ("ＦＲＥＥ\u3000ｍｏｎｅｙ １００", "free money 100"),
        ("ｶﾞｲﾄﾞ", "ガイド"),
        ("𝐅𝐫𝐞𝐞 oﬃce", "free office"),
        ("Frее mоnеy: сlаim а РRIZЕ, ѕех", "free money: claim a prize, sex"),
        ("Vιαgrα lοttery ᴘʀɪᴢᴇ fr\u200bе\u200be", "viagra lottery prize free"),
        ("сор и рrizе, ο λόγος", "СОР И prize, Ο ΛΌΓΟΣ"),
        ("don’t\xa0wait", "don't wait"),
    ],
)
def test_one_word_has_one_spelling(written, clean):
    same_words(plain(written), clean)


@pytest.mark.parametrize(
    ("encoding", "body", "more"),
    [
        (b"BASE64", BASE64, ""),
        (b"base64 ", BASE64, ""),
        (b"\n\tBase64 (comment)", BASE64, ""),
        (b"base64", BASE64.rstrip(b"="), ""),
        (b"base64", BASE64[:20] + b" \r\n" + BASE64[20:], ""),
        (b"base64", BASE64[:20] + b"\n" + BASE64[20:30] + b" " + BASE64[30:], ""),
        (b"base64", b"\n" + b" ".join(BASE64[at : at + 4] for at in range(0, 60, 4)), ""),
        (b"base64", BASE64.rstrip(b"=") + b"\nSent from my iPhone\n", " Sent from my iPhone"),
        (b"base64", BASE64 + b"\n\n-- \nlist footer\n", " -- list footer"),
        (b"base64", BASE64.rstrip(b"=") + b"\nTo leave, write\n", " To leave, write"),
        (b"base64", BASE64 + b"\nunsubscribe\n", " unsubscribe"),
        (b"base64", base64.b64encode(ENGLISH.encode() + b" again" * 50_000), " again" * 50_000),
        (
            b"base64",
            base64.b64encode(b"claim the ") + b"\n" + base64.b64encode(ENGLISH[10:].encode()),
            "",
        ),
        (b"Quoted-Printable ", b"cl=61im the pri=\nze before the of=\r\nfer ends=", ""),
        (b"unheard-of", ENGLISH.encode(), ""),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_transfer_encodings(encoding, body, more):
    same_words(b"Content-Transfer-Encoding: %s\n\n%s" % (encoding, body), ENGLISH + more)


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("caf&eacute; &#102;r&#x65;e&nbsp;gift &lt;b&gt; &copy 5&euro;", "café free gift <b> © 5€"),
        ("pr<b>i</B>ze mo<span a=b>n</span>ey fr<xyz>ee", "prize money free"),
        ("pr<!-- a > b -->ize mo<!>ney fr<!-->ee", "prize money free"),
        ("pr\u200bize mo&zwnj;ney fr&shy;e\ufeffe", "prize money free"),
        ("a1<p>b1</p>c1<BR/>d1<td>e1<li>f1<div\nid=x>g1", "a1 b1 c1 d1 e1 f1 g1"),
        ("<style>p>a{b:c}</style>seen<SCRIPT>if(a<b)c</SCRIPT >", "seen"),
        ("<a title='x>y' href = \"a>b\">seen</a> <style-x>too", "seen too"),
        ("one < two <3 <a href=unfinished", "one < two <3"),
    ],
)
def test_html_as_a_reader_sees_it(markup, text):
    same_words(f"Content-Type: text/html; charset=utf-8\n\n{markup}".encode(), text)


@pytest.mark.parametrize(
    ("declared", "body"),
    [
        (b"a@b", b"preamble\n--a@b\n\none\n--a@b\n\ntwo\n--a@b--\nepilogue"),
        (b'"b--"', b"--b--\n\none\n--b--\n\ntwo\n--b----\n"),
        (b'\n "=_(b; c)+"', b"--=_(b; c)+ \n\none\n--=_(b; c)+\n\ntwo\n--=_(b; c)+--"),
        (b"b", b"--b\n\none\n--b\n\ntwo\n"),
        (b"b", b"one\ntwo\n"),
        (b"b", b"--c\nContent-Transfer-Encoding: base64\n\nb25lIHR3bw==\n--c--\n"),
        (b"b", b"--b\n\none\n--b\nContent-Type: multipart/mixed; boundary=b1\n\n--b1\n\ntwo\n"),
        (b"b", b"--b\n\none two\n--b\nContent-Type: image/png\n\npixels\n--b--\n"),
    ],
)
def test_boundaries(declared, body):
    same_words(b"Content-Type: multipart/mixed; boundary=%s\n\n%s" % (declared, body), "one two")


@pytest.mark.parametrize("encoding", [b"8bit", b"base64", b"quoted-printable"])
def test_an_attached_message_is_read(encoding):
    inner = b"Subject: inner\r\nContent-Transfer-Encoding: base64\r\n\r\n" + BASE64
    encode = {b"8bit": bytes, b"base64": base64.encodebytes}.get(encoding, quopri.encodestring)
    raw = (
        b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\nforwarded\n--b\n"
        b"Content-Type: message/rfc822\nContent-Transfer-Encoding: %s\n\n%s\n--b--\n"
    ) % (encoding, encode(inner))
    same_words(raw, f"forwarded {ENGLISH}")


@pytest.mark.parametrize(
    "head",
    [
        "From : a@example.org\nSubject\t: café menu".encode(),
        "Message-ID: <[1@example.org]>\nSubject: café\n menu".encode(),
        " a leading folded line\nnot a header\nsubject:café menu".encode(),
        "Content-Type: text/plain; charset=koi8-r\nSubject: café menu".encode(),
        b"Content-Type: text/plain; charset=iso-8859-1\nSubject: caf\xe9 menu",
        b"Subject: =?ISO-8859-1?Q?caf=E9_menu?=",
        b"Subject: =?ISO-8859-1?Q?caf\xe9_menu?=",
        "Subject: =?ISO-8859-1?Q?café_menu?=".encode(),
        "Subject: =?utf-8?Q?café?= menu".encode(),
        b"Subject: =?utf-7?Q?caf+AOk?= =?utf-7?Q?_menu?=",
        b"Subject: =?utf-8*fr?B?Y2Fmw6k?= menu",
        b"Subject: =?utf-8?q?caf=C3?=\n =?UTF-8?q?=A9?= menu",
        b"Subject: c=?utf-8?q?a?= =?latin1?q?f=E9?= =?unknown?q?_menu?=",
    ],
)
def test_all_headers_are_read(head):
    raw = head + b"\n\ntext\n"
    assert read_fields(raw).subject == "café menu"
    same_words(raw, "café menu", "subject")


@pytest.mark.parametrize("text", ["сор рос", "ο λόγος", "Привeт", "the word сор", "рrizе и сор"])
def test_real_cyrillic_and_greek_stay(text):
    foreign = {word for word in text.casefold().split() if word != "рrizе"}
    assert foreign <= words(plain(text))


def test_half_a_surrogate_pair_never_comes_out():
    fields = read_fields(
        b"Subject: =?utf-7?q?+2AA-?=\nContent-Type: text/html; charset=utf-7\n\n+2AA-"
    )
    assert (fields.subject, fields.body) == ("?", "?")


def test_korean_words_that_differ_in_the_middle_are_two_words():
    assert words(plain("당첨되었습니다 당선되었습니다")) == {"당첨되었습니다", "당선되었습니다"}


@pytest.mark.parametrize(
    "opening",
    [
        "<div hidden>" + "&#847; &zwnj;&nbsp;&#8199;&shy; " * 600 + "</div>",
        '<img src="data:image/png;base64,' + ("Ab+/" * 19 + "\n") * 20_000 + '">',
        "<style>@font-face{src:url(data:font/woff;base64," + "Ab+/" * 100_000 + ")}</style>",
        "<style>" + ".a td{color:#fff}\n" * 10_000 + "</style>",
    ],
    ids=["preview padding", "image", "font", "style"],
)
def test_what_comes_before_the_text_does_not_crowd_it_out(opening):
    raw = f"Content-Type: text/html; charset=utf-8\n\n{opening}<p>{ENGLISH}".encode()
    assert read_fields(raw).body == ENGLISH


def test_long_headers_do_not_crowd_out_short_ones():
    raw = b"X-Tracking: %s\nX-Mailer: quill\n\ntext\n" % (b"a1 " * 2000)
    assert "quill" in words(raw, "headers")


ADDED_NAMES = """
    X-GM-THRID X-Gm-Message-State X-Gmail-Labels X-Microsoft-Antispam-Mailbox-Delivery
    X-MS-Exchange-Organization-SCL X-MS-Exchange-CrossTenant-Id X-MS-PublicTrafficType X-SID-Result
    X-MS-Office365-Filtering-Correlation-Id X-EOPAttributedMessage X-Message-Delivery X-Spamd-Bar
    X-Rspamd-Action X-YahooFilteredBulk X-Apple-MoveToFolder X-ME-VSCause X-Mozilla-Keys X-IMAPbase
    X-Identity-Key X-DSPAM-Result X-Antivirus-Status X-Scanned-By X-Greylist X-POPFile-Link
"""
SENDERS_NAMES = """
    List-Unsubscribe X-Mailer Feedback-ID X-MSMail-Priority X-MS-Has-Attach X-Report-Spam
    X-Popular-Offer X-Team-Scoreboard X-Apple-Base-Url Precedence X-Campaign
"""


@pytest.mark.parametrize("name", ADDED_NAMES.split())
def test_headers_of_providers_and_filters_change_nothing(name):
    assert read_fields(f"{name}: junk\n".encode() + plain(ENGLISH)) == read_fields(plain(ENGLISH))


@pytest.mark.parametrize("name", SENDERS_NAMES.split())
def test_the_senders_headers_are_read(name):
    assert "quill" in words(f"{name}: quill\n".encode() + plain(ENGLISH), "headers")


def test_stemming_is_stored_with_the_model():
    with SpamFilter() as spam_filter:
        spam_filter.learn([plain("meetings planned")], stemming="english")
    with SpamFilter() as spam_filter:
        spam_filter.learn(spam=[plain("winning prizes")])
    with SpamFilter() as spam_filter:
        clues = spam_filter.explain(plain("Prize wins, meeting")).clues
        assert spam_filter.status().stemming == "english"
    leanings = {clue.text: clue.log_odds > 0 for clue in clues if clue.field == "body"}
    assert leanings == {"prize": True, "win": True, "meet": False}
