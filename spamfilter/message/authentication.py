"""Read Authentication-Results (RFC 8601): what a server found of SPF, DKIM and DMARC.

Anyone can write this header. It is the receiver's only if the receiver adds its own on top.
"""

import re
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from spamfilter.system.patterns import seldom

MAX_HEADERS = 8
_MAX_HEADER_BYTES = 8000

# A string that is never closed runs to the end, so that no quote is tried twice.
_QUOTED = r'"(?:[^"\\]|\\.)*"?'
# Text that a sender chose is echoed in comments and quoted strings, and must stay inside them.
_BRACKETS = seldom(r'\\.|[()"]', re.DOTALL)
# A semicolon; or `method=result`, `method/1=result` or `type.property=value`; or what to skip.
_PIECE = seldom(
    rf"(;)|([\w-]++)(?:\s*+\.\s*+([\w-]++)|\s*+/\s*+\d++)?\s*+=\s*+((?:[^\s;\"]++|{_QUOTED})*)"
    rf"|{_QUOTED}|[\w.-]++",
    re.DOTALL,
)
_SERVER = seldom(rf"\s*+({_QUOTED}|[^\s;=\"]++)(?:\s++\d++)?\s*+(?:;|\Z)")


class Check(NamedTuple):
    """One method's finding, in lower case."""

    method: str
    result: str
    properties: dict[str, str]
    """Such as `header.d` and `smtp.mailfrom`."""


class Report(NamedTuple):
    server: str
    """The authserv-id, which Microsoft leaves out."""
    checks: list[Check]


def read_report(value: bytes) -> Report:
    """Read one header's value. What cannot be understood is skipped."""
    text = without_comments(value[:_MAX_HEADER_BYTES].decode(errors="replace").lower())
    server = _SERVER.match(text)
    checks: list[Check] = []
    opens_check = True
    for semicolon, name, detail, said in _PIECE.findall(text, server.end() if server else 0):
        if not name:
            opens_check = opens_check or bool(semicolon)
        elif opens_check and not detail:
            checks.append(Check(name, said, {}))
            opens_check = False
        elif not opens_check:
            checks[-1].properties[f"{name}.{detail}" if detail else name] = said.replace('"', "")
    return Report(server[1].strip('"') if server else "", checks)


def topmost_report(values: Iterable[bytes]) -> Report:
    """Join the headers of the last server to check, which may write one for each method."""
    reports = map(read_report, islice(values, MAX_HEADERS))
    server, checks = next(reports, Report("", []))
    # With no name to go by, nothing says that a lower header is the same server's.
    for lower in reports if server else ():
        if lower.server != server:
            break
        methods = {check.method for check in checks}
        checks += [check for check in lower.checks if check.method not in methods]
    return Report(server, checks)


def without_comments(text: str) -> str:
    kept = []
    depth = start = 0
    is_quoted = False
    for mark in _BRACKETS.finditer(text):
        if mark[0] == '"' and not depth:
            is_quoted = not is_quoted
        elif mark[0] == "(" and not is_quoted:
            if not depth:
                kept.append(text[start : mark.start()])
            depth += 1
        elif mark[0] == ")" and depth:
            depth -= 1
            start = mark.end()
    return " ".join([*kept, "" if depth else text[start:]])
