"""What a message's parts show to its reader."""

import re
from functools import lru_cache

from spamfilter.message.decoding import decode_header
from spamfilter.message.excerpt import excerpt, in_one_line, unpadded
from spamfilter.message.formats import calendar_texts, without_uuencoded
from spamfilter.message.links import find_links
from spamfilter.message.mime import Content, Part
from spamfilter.message.shown import CALENDAR_TYPES, HTML_TYPES, Shown, shown_parts

MAX_BODY_BYTES = 5000
# Attachments and alt texts may not outweigh a body that has a say of its own.
_MIN_BODY_CHARACTERS = 80
_MIN_ASIDE_BYTES = 50
_BODY_FOR_ASIDE = 30
_MAX_ATTACHMENTS = 8
# Calendars are slow to parse. Any more are read as plain text.
_MAX_CALENDARS = 4

# A twin is compared by a few words from its start.
_TWIN_BYTES = 1000
_MIN_TWIN_WORDS, _MAX_TWIN_WORDS = 4, 12
_MAX_COMPARED_CHARACTERS = 20_000


class Reading:
    """What has been found in the parts that were read so far."""

    def __init__(self) -> None:
        self.linked: list[tuple[str, bool]] = []
        """The texts that may hold links, and whether each is from HTML."""
        self.alt_texts: list[str] = []
        self.hidden_characters = 0
        self.tags: list[str] = []
        self.filenames: list[str] = []
        self.twin_differs = False
        self.size = 0
        """How many characters the whole text has."""
        self._calendars_left = _MAX_CALENDARS

    def text_of(self, parts: list[Part]) -> str:
        """Return what a reader sees of these parts, and note all else that they hold."""
        return "\n".join(filter(None, map(self._part, parts)))

    def _part(self, part: Part) -> str:
        text, media_type = part.text(), part.content.media_type
        if media_type in HTML_TYPES:
            return self._html(text)
        if media_type in CALENDAR_TYPES and self._calendars_left and "BEGIN:V" in text.upper():
            self._calendars_left -= 1
            texts = calendar_texts(text)
            return "\n".join([(self._html if html else self._plain)(each) for each, html in texts])
        return self._plain(text)

    def _plain(self, text: str) -> str:
        text, filenames = without_uuencoded(text)
        text = unpadded(text)
        self.filenames += filenames
        self.linked.append((text, False))
        return text

    def _html(self, markup: str) -> str:
        # Loading it takes a twentieth of the time of a hook that scores alone.
        from spamfilter.message.markup import read_html

        page = read_html(markup)
        text = in_one_line(unpadded(page.text))
        self.linked.append((" ".join([*page.addresses, text]), True))
        self.alt_texts += page.alt_texts
        self.hidden_characters += len(in_one_line(unpadded(page.hidden)))
        self.tags += page.tags
        return text


def first_charset(parts: list[Part]) -> str:
    for part in parts:
        if part.content.charset:
            return part.content.charset
    return ""


def read_bodies(
    trees: list[list[Part]], charsets: list[str]
) -> tuple[list[str], list[str], list[str]]:
    """Return the text of each message's body, its links, and words for its structure."""
    shown = list(map(shown_parts, trees))
    readings = [Reading() for _ in trees]
    texts = list(map(_main_text, readings, shown))
    texts = list(map(_fitted, readings, shown, texts))
    links = [[link for linked in each.linked for link in find_links(*linked)] for each in readings]
    structures = list(map(_structure, readings, links, trees, charsets))
    return texts, [" ".join(dict.fromkeys(each)) for each in links], structures


def _main_text(reading: Reading, shown: Shown) -> str:
    text = reading.text_of(shown.body)
    if not shown.twins:
        return text
    if not text and "img" not in reading.tags:
        # A blank page is a mailer's fault, and some readers then show the twin.
        return reading.text_of(shown.twins)
    reading.twin_differs = _says_something_else(shown.twins[0], text, reading.alt_texts)
    return text


def _fitted(reading: Reading, shown: Shown, whole: str) -> str:
    """Return what there is room for of the text, of the alt texts and of the attachments."""
    text = excerpt(whole, MAX_BODY_BYTES)
    if reading.alt_texts:
        text = _with_aside(text, unpadded(" ".join(dict.fromkeys(reading.alt_texts))))
    if shown.attachments and len(whole) < MAX_BODY_BYTES:
        text = _with_aside(text, reading.text_of(shown.attachments[:_MAX_ATTACHMENTS]))
    reading.size = max(len(whole), len(text))
    return text


def _structure(reading: Reading, links: list[str], parts: list[Part], charset: str) -> str:
    words = [f"size_{reading.size.bit_length()} links_{len(links).bit_length()}"]
    if reading.twin_differs:
        words.append("twin_differs")
    if reading.hidden_characters:
        words.append(f"hidden_{reading.hidden_characters.bit_length()}")
    kinds = [_describe(part.content, charset) for part in parts]
    kinds += map(_file_type, reading.filenames)
    return " ".join([*words, *dict.fromkeys(kinds), *reading.tags])


def _with_aside(text: str, aside: str) -> str:
    room = (
        MAX_BODY_BYTES
        if len(text) < _MIN_BODY_CHARACTERS
        else _MIN_ASIDE_BYTES + len(text) // _BODY_FOR_ASIDE
    )
    return f"{text}\n{excerpt(aside, room)}".strip()


def _says_something_else(twin: Part, text: str, alt_texts: list[str]) -> bool:
    """Whether most of a twin's words are missing from the text that is shown."""
    opening = twin._replace(body=twin.body[:_TWIN_BYTES]).text()
    # Twins often put headings in capitals.
    words = [
        word
        for word in filter(str.isalpha, opening.split()[:-1])
        if word[3:] and not word.isupper()
    ]
    if len(words) < _MIN_TWIN_WORDS:
        return False
    words = words[:: len(words) // _MAX_TWIN_WORDS + 1]
    seen = " ".join([text[:_MAX_COMPARED_CHARACTERS], *alt_texts])
    return 2 * sum(map(seen.__contains__, words)) < len(words)


def _describe(content: Content, charset: str) -> str:
    words = _as_words(content.media_type, content.charset, content.encoding)
    if content.filename:
        return f"{words} {_file_type(decode_header(content.filename, charset))}"
    return words


def _file_type(filename: str) -> str:
    # Windows drops dots and spaces from the end of a name.
    return f"file_{filename.rstrip('. ').rpartition('.')[2][:8]}"


@lru_cache(maxsize=512)
def _as_words(*labels: str) -> str:
    return " ".join(re.sub(r"\W+", "_", label[:60]) for label in labels)
