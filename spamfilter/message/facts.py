"""Facts about the sender: whether the parts of a message belong together.

Each fact is one word, `topic_finding`. None is a verdict: training says what it is worth.
"""

import re
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

from spamfilter.message.authentication import topmost_report
from spamfilter.message.domains import is_ip_address, registered_domain
from spamfilter.message.source import BARE_ADDRESS, HOST, Address, domain_of, read_address
from spamfilter.system.patterns import seldom

_MAX_HOPS = 8
_MAX_SENDER_CHARACTERS = 500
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
_SIGNER = seldom(rb";\s*+d\s*+=\s*+" + HOST)
_NAME_WORD = re.compile(r"[^\W\d_]{3,}")
_LINK_HOST = re.compile(r" ([\w.-]++|\[)")
_BETWEEN_HOSTS = bytes.maketrans(b"\t\n()=", b"     ").lower()
_DATE = re.compile(
    rb"\s*+(?:[A-Z][a-z]{2}(,)\s++|)\d\d?\s[A-Z][a-z]{2}\s\d{4}\s\d\d:\d\d:\d\d"
    rb"\s([+-]\d{4}|[A-Z]{2,4})(?:\s(\().*\)|)\s*+\Z"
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


class Evidence(NamedTuple):
    """What the facts of one message are drawn from."""

    names: list[bytes]
    values: list[bytes]
    first: dict[bytes, bytes]
    """The first header of each name."""
    sender: str
    """From, as a reader sees it."""
    hops: list[bytes]
    subject: str
    links: str
    text: str

    def every(self, name: bytes) -> list[bytes]:
        return list(compress(self.values, map(name.__eq__, self.names)))


def read_facts(batch: list[Evidence]) -> list[str]:
    """Return each message's facts, with spaces between them."""
    has_facts = [bool(mail.hops) or b"from" in mail.first for mail in batch]
    batch = list(compress(batch, has_facts))
    senders = [read_address(mail.first.get(b"from", b"")) for mail in batch]
    findings = [list(map(find, batch, senders)) for find in _FINDERS]
    facts = map(_with_agreement, map(" ".join, zip(*findings, strict=True)))
    return [next(facts) if has else "" for has in has_facts]


def _with_agreement(facts: str) -> str:
    # Naive Bayes weighs each fact alone, and this lets it see that many hold together.
    return facts + _agreement(facts.count("_same") + facts.count("_some"))


@lru_cache
def _agreement(parts: int) -> str:
    return "".join(f" {'agree' if parts >= step else 'under'}_{step}" for step in _AGREEMENT_STEPS)


def _about_from(mail: Evidence, sender: Address) -> str:
    return _about_name(mail.sender[:_MAX_SENDER_CHARACTERS], sender)


@lru_cache(maxsize=4096)
def _about_name(shown: str, sender: Address) -> str:
    if not sender.domain:
        return "from_broken"
    name = shown.lower().replace(sender.address, "")
    words = _NAME_WORD.findall(name)
    owner, _, top = sender.domain.rpartition(".")
    user = sender.address.partition("@")[0]
    if "@" in name and BARE_ADDRESS.search(name.encode(errors="replace")):
        finding = "address"
    elif not words:
        finding = "missing"
    elif any(map(owner.__contains__, words)):
        finding = "same"
    else:
        finding = "user" if any(map(user.__contains__, words)) else "other"
    return f"name_{finding} tld_{top[:24]}" if top.isalpha() else f"name_{finding}"


def _about_recipients(mail: Evidence, sender: Address) -> str:
    to = mail.first.get(b"to", b"")
    count = to.count(b"@") + mail.first.get(b"cc", b"").count(b"@")
    recipients = f"recipients_{1 << count.bit_length() >> 1}"
    return f"{recipients} to_{_compare(to, sender)}" if sender.domain else recipients


def _about_reply(mail: Evidence, sender: Address) -> str:
    value = mail.first.get(b"reply-to")
    return f"reply_{_compare(value, sender)}" if sender.domain and value is not None else ""


def _compare(value: bytes, sender: Address) -> str:
    other = read_address(value)
    if other.address == sender.address:
        return "self"
    return "same" if other.domain == sender.domain else "other" if other.domain else "broken"


def _about_thread(mail: Evidence, sender: Address) -> str:
    is_called_reply = mail.subject[:3].lower() == "re:"
    if b"in-reply-to" in mail.first or b"references" in mail.first:
        return "thread_reply" if is_called_reply else "thread_renamed"
    return "thread_claimed" if is_called_reply else "thread_new"


def _about_date(mail: Evidence, sender: Address) -> str:
    date = _DATE.match(mail.first.get(b"date", b""))
    return _about_date_form(*date.groups()) if date else "date_odd"


@lru_cache(maxsize=512)
def _about_date_form(weekday: bytes | None, zone: bytes, comment: bytes | None) -> str:
    form = "commented" if comment else "plain" if weekday else "short"
    topic = {b"+": "east", b"-": "west"}.get(zone[:1], "zone")
    return f"date_{form} {topic}_{zone.decode().lstrip('+-')}"


def _about_id(mail: Evidence, sender: Address) -> str:
    if not sender.domain:
        return ""
    if not (value := mail.first.get(b"message-id")):
        return "id_missing"
    issuer = domain_of(host[1]) if (host := _ID_HOST.search(value)) else ""
    return "id_same" if issuer == sender.domain else "id_other" if "." in issuer else "id_local"


def _about_signers(mail: Evidence, sender: Address) -> str:
    if not sender.domain:
        return ""
    if b"dkim-signature" not in mail.first:
        return "signer_missing"
    for signature in mail.every(b"dkim-signature"):
        if (signer := _SIGNER.search(b";" + signature)) and domain_of(signer[1]) == sender.domain:
            return "signer_same"
    return "signer_other"


def _about_text(mail: Evidence, sender: Address) -> str:
    if not sender.domain:
        return ""
    return "text_same" if sender.domain in mail.text else "text_other"


def _about_links(mail: Evidence, sender: Address) -> str:
    if not (sender.domain and mail.links):
        return ""
    targets = set(map(registered_domain, _LINK_HOST.findall(" " + mail.links)))
    finding = "other" if sender.domain not in targets else "same" if len(targets) == 1 else "some"
    return f"links_{finding}" + " links_numeric" * any(map(is_ip_address, targets))


def _about_route(mail: Evidence, sender: Address) -> str:
    hops = f"hops_{min(len(mail.hops), _MAX_HOPS)}"
    if not (sender.domain and mail.hops):
        return hops
    # As a host's name, and not as the recipient's address or a part of a longer name.
    route, name = b" ".join([*mail.hops, b""]).translate(_BETWEEN_HOSTS), sender.domain.encode()
    is_named = b".%s " % name in route or b" %s " % name in route or b".%s. " % name in route
    return f"{hops} route_{'same' if is_named else 'other'}"


def _about_checks(mail: Evidence, sender: Address) -> str:
    """Return what the receiving server found. Of several signatures, one that passed counts."""
    if b"authentication-results" not in mail.first and b"received-spf" not in mail.first:
        return ""
    results: dict[str, str] = {}
    envelope = ""
    for method, result, properties in topmost_report(mail.every(b"authentication-results")).checks:
        if method in _METHODS and (method not in results or result == "pass"):
            results[method] = result
        envelope = envelope or properties.get("smtp.mailfrom", "")
    if words := mail.first.get(b"received-spf", b"").split(None, 1):
        results.setdefault("spf", words[0].decode("latin-1").lower())
    facts = [f"{method}_{result}" for method, result in results.items() if result in _RESULTS]
    # Return-Path would say the same, but only mail that has been delivered has one.
    if envelope and sender.domain:
        is_same = registered_domain(envelope.rpartition("@")[2]) == sender.domain
        facts.append("envelope_same" if is_same else "envelope_other")
    return " ".join(facts)


_FINDERS = (
    *(_about_from, _about_recipients, _about_reply, _about_thread, _about_date, _about_id),
    *(_about_signers, _about_text, _about_links, _about_route, _about_checks),
)
