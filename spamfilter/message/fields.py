"""Turn messages into fields of text: one string for each kind of evidence."""

from collections.abc import Iterable, Sequence
from itertools import starmap
from operator import add
from typing import NamedTuple

from spamfilter.message.body import first_charset, read_bodies
from spamfilter.message.claims import keep_from, keep_reports
from spamfilter.message.decoding import decode_header
from spamfilter.message.facts import Evidence, read_facts
from spamfilter.message.headers import plain_lines, split_headers, squeeze
from spamfilter.message.mime import walk
from spamfilter.message.route import read_route
from spamfilter.message.source import first_values, read_source
from spamfilter.message.stamp import header_span
from spamfilter.message.tags import untag_subject, untag_text
from spamfilter.message.uses import Use, sort_headers

# Only this much of a body is looked at, and only this much text is taken from it.
MAX_READ_BYTES = 4 * 1024 * 1024
MAX_FIELD_CHARACTERS = 1000
_MAX_HEADER_BYTES = 4 * MAX_FIELD_CHARACTERS
_ORIGIN_CHARACTERS = 200


class Fields(NamedTuple):
    route: str
    """The Received headers, without their dates and the hops of local delivery."""
    origin: str
    """The end of the route, which is nearest the sender."""
    sender: str
    addresses: str
    headers: str
    """The values of all other headers."""
    layout: str
    """The names of the headers."""
    subject: str
    """As the reader sees it."""
    untagged_subject: str
    links: str
    structure: str
    """Media types, charsets, attachments, HTML tags, and bins for size and link count."""
    body: str
    facts: str
    source: str
    """The mailing list, or else the sender's address."""
    from_headers: str
    """As written, for the lists of senders. So are the Authentication-Results in `reports`."""
    reports: str


def read_many(messages: Sequence[bytes]) -> list[Fields]:
    """Return each message's fields.

    Each step is taken for the whole batch before the next. That is a quarter faster than one
    message at a time, since the processor keeps a step's code and branches at hand.
    """
    if not messages:
        return []
    entities = list(map(_split, messages))
    names, values, _ = zip(*entities, strict=True)
    trees = list(starmap(walk, entities))
    charsets = list(map(first_charset, trees))
    texts, links, structures = read_bodies(trees, charsets)
    headers = list(map(sort_headers, names, values))
    firsts = list(map(first_values, names, values))

    def words(use: Use) -> list[str]:
        return [
            decode_header(squeeze(b" ".join(uses[use]), _MAX_HEADER_BYTES), charset)
            if use in uses
            else ""
            for uses, charset in zip(headers, charsets, strict=True)
        ]

    hops = [read_route(uses["received"]) for uses in headers]
    routes = list(map(b"".join, hops))
    senders = words("senders")
    subjects = [" ".join(subject.split()) for subject in words("subjects")]
    untagged = list(map(untag_subject, subjects))
    others = [_shortest_first(uses["others"]) for uses in headers]
    evidence = map(Evidence, names, values, firsts, senders, hops, untagged, links, texts)
    columns: dict[str, Iterable[str]] = {
        "route": [route[:MAX_FIELD_CHARACTERS].decode("ascii", "ignore") for route in routes],
        "origin": [route[-_ORIGIN_CHARACTERS:].decode("ascii", "ignore") for route in routes],
        "sender": senders,
        "addresses": map(add, senders, words("addresses")),
        "headers": _cut(map(decode_header, others, charsets)),
        "layout": _cut([b" ".join(uses["layout"]).decode() for uses in headers]),
        "subject": subjects,
        "untagged_subject": untagged,
        "links": _cut(links),
        "structure": _cut(structures),
        "body": map(untag_text, texts),
        "facts": read_facts(list(evidence)),
        "source": map(read_source, firsts),
        "from_headers": [keep_from(uses["senders"]) for uses in headers],
        "reports": map(keep_reports, names, values),
    }
    return list(map(Fields, *[columns[name] for name in Fields._fields]))


def _split(raw: bytes) -> tuple[list[bytes], list[bytes], bytes]:
    if len(raw) > MAX_READ_BYTES:
        raw = raw[: header_span(raw)[1] + MAX_READ_BYTES]
    return split_headers(plain_lines(raw))


def _shortest_first(values: list[bytes]) -> bytes:
    """Join them so that a few long ones cannot crowd out the rest."""
    values.sort(key=len)
    return b" ".join(values)[:_MAX_HEADER_BYTES]


def _cut(texts: Iterable[str]) -> list[str]:
    return [text[:MAX_FIELD_CHARACTERS] for text in texts]
