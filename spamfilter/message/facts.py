"""Facts about the sender: whether the parts of a message belong together.

Each fact is one word, `topic_finding`. None is a verdict: training says what it is worth.
"""

import re
from functools import lru_cache
from itertools import compress

from spamfilter.message.authentication import topmost_report
from spamfilter.message.decoding import decode_header
from spamfilter.message.domains import is_ip_address, registered_domain
from spamfilter.message.source import BARE_ADDRESS, HOST, Address, bounded, domain_of, read_address

_MAX_HOPS = 8
_METHODS = ("spf", "dkim", "dmarc")
# The results of RFC 8601, and Microsoft's guess for a domain with no DMARC policy.
_RESULTS = frozenset(
    [
        "pass",
        "fail",
        "softfail",
        "neutral",
        "none",
        "policy",
        "temperror",
        "permerror",
        "bestguesspass",
    ]
)
# A message's count of agreeing parts is held against each of these.
_AGREEMENT_STEPS = (2, 4, 6)

_ID_HOST = re.compile(rb"@" + HOST)
_SIGNER = re.compile(rb";\s*+d\s*+=\s*+" + HOST)
_NAME_WORD = re.compile(r"[^\W\d_]{3,}")
_LINK_HOST = re.compile(r" ([\w.-]++|\[)")
_BETWEEN_HOSTS = bytes.maketrans(b"\t\n()=", b"     ")
_DATE = re.compile(
    rb"\s*+(?P<weekday>[A-Z][a-z]{2},\s++)?\d\d?\s[A-Z][a-z]{2}\s\d{4}\s\d\d:\d\d:\d\d"
    rb"\s(?P<zone>[+-]\d{4}|[A-Z]{2,4})(?P<comment>\s\(.*\))?\s*+\Z"
)

_WORDING = {
    "from_broken": "the sender has no readable address",
    "name_missing": "the sender gives no name",
    "name_address": "the sender's name shows another address",
    "name_same": "the sender's name is in the domain",
    "name_user": "the sender's name is in the address",
    "name_other": "the sender's name is not in the address",
    "reply_self": "replies go to the sender",
    "reply_same": "replies go to another address in the sender's domain",
    "reply_other": "replies go to another domain",
    "reply_broken": "the reply address is unreadable",
    "to_self": "addressed to its own sender",
    "to_same": "addressed to someone in the sender's domain",
    "to_other": "addressed to another domain",
    "to_broken": "addressed to nobody",
    "id_same": "the message ID is from the sender's domain",
    "id_other": "the message ID is from another domain",
    "id_local": "the message ID names no domain",
    "id_missing": "there is no message ID",
    "signer_same": "the signature names the sender's domain",
    "signer_other": "the signature names another domain",
    "signer_missing": "there is no signature",
    "envelope_same": "bounces go to the sender's domain",
    "envelope_other": "bounces go to another domain",
    "links_same": "all links go to the sender's domain",
    "links_some": "some links go to the sender's domain",
    "links_other": "all links go to other domains",
    "links_numeric": "a link goes to an IP address",
    "route_same": "the route names the sender's domain",
    "route_other": "the route does not name the sender's domain",
    "text_same": "the text names the sender's domain",
    "text_other": "the text does not name the sender's domain",
    "thread_new": "it starts a new thread",
    "thread_reply": "it is a reply",
    "thread_renamed": "it follows another message, with no Re: in its subject",
    "thread_claimed": "the subject says Re:, but it answers no message",
    "recipients_0": "it names no recipient",
    "recipients_1": "it names 1 recipient",
    "date_odd": "the date is missing or oddly written",
    "date_plain": "the date is in the usual form",
    "date_short": "the date has no weekday",
    "date_commented": "the date ends with a comment",
    "hops_0": "no outside server handed it in",
    "hops_1": "it came through 1 server",
    f"hops_{_MAX_HOPS}": f"it came through {_MAX_HOPS} servers or more",
}
_TOPIC_WORDING = {
    "tld": "the sender's domain ends in .{}",
    "hops": "it came through {} servers",
    "recipients": "it names {} recipients or more",
    "east": "the time zone is +{}",
    "west": "the time zone is -{}",
    "zone": "the time zone is written as {}",
    "agree": "{} or more parts match the sender's domain",
    "under": "fewer than {} parts match the sender's domain",
    **{method: f"the {method.upper()} check says {{}}" for method in _METHODS},
}


def describe_fact(word: str) -> str:
    """Put a fact in plain words."""
    topic, _, finding = word.partition("_")
    return _WORDING.get(word) or _TOPIC_WORDING.get(topic, word).format(finding)


def read_facts(
    names: list[bytes], values: list[bytes], hops: list[bytes], subject: str, links: str, text: str
) -> str:
    """Return the facts, with a space between each two."""
    if not hops and b"from" not in names:
        return ""
    first = dict(zip(names[::-1], values[::-1], strict=True))

    def value(name: bytes) -> bytes:
        return bounded(first.get(name, b""))

    def every(name: bytes) -> list[bytes]:
        return list(compress(values, map(name.__eq__, names))) if name in first else []

    sender = read_address(value(b"from"))
    domain = sender.domain
    facts = [_about_from(value(b"from")), f"hops_{min(len(hops), _MAX_HOPS)}"]
    facts += [
        _about_recipients((value(b"to") + value(b"cc")).count(b"@")),
        _about_thread(subject, b"in-reply-to" in first or b"references" in first),
    ]
    facts += _about_date(value(b"date"))
    facts += _about_checks(every(b"authentication-results"), value(b"received-spf"), domain)
    if domain:
        facts += [
            "to_" + _compare(value(b"to"), sender),
            _about_id(value(b"message-id"), domain),
            _about_signers(every(b"dkim-signature"), domain),
            "text_same" if domain in text else "text_other",
        ]
        if b"reply-to" in first:
            facts.append("reply_" + _compare(value(b"reply-to"), sender))
        if links:
            facts += _about_links(links, domain)
        if hops:
            facts.append("route_same" if _is_on_route(domain, hops) else "route_other")
    words = " ".join(facts)
    # Naive Bayes weighs each fact alone, and this lets it see that many hold together.
    return words + _about_agreement(words.count("_same") + words.count("_some"))


def _compare(value: bytes, sender: Address) -> str:
    other = read_address(value)
    if other.address == sender.address:
        return "self"
    return "same" if other.domain == sender.domain else "other" if other.domain else "broken"


@lru_cache(maxsize=4096)
def _about_from(value: bytes) -> str:
    address, domain = read_address(value)
    if not domain:
        return "from_broken"
    name = decode_header(value, "").lower().replace(address, "")
    words = _NAME_WORD.findall(name)
    owner, _, top = domain.rpartition(".")
    user = address.partition("@")[0]
    if BARE_ADDRESS.search(name.encode(errors="replace")):
        finding = "address"
    elif not words:
        finding = "missing"
    elif any(word in owner for word in words):
        finding = "same"
    else:
        finding = "user" if any(word in user for word in words) else "other"
    return f"name_{finding} tld_{top[:24]}" if top.isalpha() else f"name_{finding}"


def _about_recipients(count: int) -> str:
    return "recipients_0" if not count else f"recipients_{1 << count.bit_length() - 1}"


def _about_thread(subject: str, has_parent: bool) -> str:
    is_called_reply = subject[:3].lower() == "re:"
    if has_parent:
        return "thread_reply" if is_called_reply else "thread_renamed"
    return "thread_claimed" if is_called_reply else "thread_new"


def _about_date(value: bytes) -> list[str]:
    if not (date := _DATE.match(value)):
        return ["date_odd"]
    form = "commented" if date["comment"] else "plain" if date["weekday"] else "short"
    zone = date["zone"].decode()
    topic = {"+": "east", "-": "west"}.get(zone[0], "zone")
    return [f"date_{form}", f"{topic}_{zone.lstrip('+-')}"]


def _about_id(value: bytes, domain: str) -> str:
    if not value:
        return "id_missing"
    issuer = domain_of(host[1]) if (host := _ID_HOST.search(value)) else ""
    return "id_same" if issuer == domain else "id_other" if "." in issuer else "id_local"


def _about_signers(signatures: list[bytes], domain: str) -> str:
    for signature in signatures:
        if (signer := _SIGNER.search(b";" + signature)) and domain_of(signer[1]) == domain:
            return "signer_same"
    return "signer_other" if signatures else "signer_missing"


def _about_links(links: str, domain: str) -> list[str]:
    targets = set(map(registered_domain, _LINK_HOST.findall(" " + links)))
    finding = "other" if domain not in targets else "same" if len(targets) == 1 else "some"
    return [f"links_{finding}", *["links_numeric"] * any(map(is_ip_address, targets))]


def _is_on_route(domain: str, hops: list[bytes]) -> bool:
    # As a host's name, and not as the recipient's address or a part of a longer name.
    route, name = b" ".join([*hops, b""]).translate(_BETWEEN_HOSTS).lower(), domain.encode()
    return b".%s " % name in route or b" %s " % name in route or b".%s. " % name in route


def _about_checks(reports: list[bytes], received_spf: bytes, domain: str) -> list[str]:
    """Return what the receiving server found. Of several signatures, one that passed counts."""
    if not reports and not received_spf:
        return []
    results: dict[str, str] = {}
    envelope = ""
    for method, result, properties in topmost_report(reports).checks:
        if method in _METHODS and (method not in results or result == "pass"):
            results[method] = result
        envelope = envelope or properties.get("smtp.mailfrom", "")
    if words := received_spf.split(None, 1):
        results.setdefault("spf", words[0].decode("latin-1").lower())
    facts = [f"{method}_{result}" for method, result in results.items() if result in _RESULTS]
    # Return-Path would say the same, but only mail that has been delivered has one.
    if envelope and domain:
        is_same = registered_domain(envelope.rpartition("@")[2]) == domain
        facts.append("envelope_same" if is_same else "envelope_other")
    return facts


@lru_cache
def _about_agreement(parts: int) -> str:
    return "".join(f" {'agree' if parts >= step else 'under'}_{step}" for step in _AGREEMENT_STEPS)
