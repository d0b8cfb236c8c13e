"""What the user's own server reports of a message's From address (RFC 8601 and RFC 7489).

A server adds its report above those that the message came with. So only the topmost counts, and
only if it bears a trusted name: from a server that writes none, the topmost is the sender's.
"""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from spamfilter.message.authentication import MAX_HEADERS, Check, Report, read_report
from spamfilter.message.claims import SEPARATOR
from spamfilter.message.domains import registered_domain
from spamfilter.results import Proof

UNNAMED = "unnamed"
"""Stands for the name of a server that gives none, as Microsoft's do."""


def server_names(reports: str) -> list[str]:
    return [report.server for report in _read(reports)]


def prove(address: str, reports: str, trusted: Iterable[str]) -> Proof:
    """`reports` is the field of that name. A trusted name may have `*` in it."""
    checks = _trusted_checks(reports, trusted)
    if any((check.method, check.result) == ("dmarc", "fail") for check in checks):
        return "fail"
    domain = _owner(address)
    return "pass" if any(_vouches(check, domain) for check in checks) else "none"


def _read(reports: str) -> Iterator[Report]:
    for value in reports.split(SEPARATOR, MAX_HEADERS)[:MAX_HEADERS] if reports else ():
        server, checks = read_report(value.encode())
        # OpenDKIM and OpenDMARC can add the message's queue ID to the name.
        yield Report(server.partition("/")[0] or UNNAMED, checks)


def _trusted_checks(reports: str, trusted: Iterable[str]) -> list[Check]:
    rest = _read(reports if trusted else "")
    top, checks = next(rest, Report("", []))
    name = next((name for name in trusted if fnmatchcase(top, name)), None)
    if not name:
        return []
    # A server may write a header for each method. With no name, nothing says whose one is.
    for server, more in rest:
        if server == UNNAMED or not fnmatchcase(server, name):
            break
        methods = {check.method for check in checks}
        checks += [check for check in more if check.method not in methods]
    return checks


def _vouches(check: Check, domain: str) -> bool:
    if check.result != "pass":
        return False
    if check.method == "dmarc":
        return _owner(check.properties.get("header.from", domain)) == domain
    signer = check.properties.get("header.d") or check.properties.get("header.i", "")
    return check.method == "dkim" and _owner(signer) == domain


def _owner(address: str) -> str:
    """Two names are aligned if they have one registered domain (RFC 7489 3.1)."""
    return registered_domain(address.rpartition("@")[2])
