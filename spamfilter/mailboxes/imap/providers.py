"""The large mail providers: where their IMAP servers are, and what they take for a password."""

import re
from typing import Literal, NamedTuple

from spamfilter.errors import ConfigError
from spamfilter.mailboxes.imap.address import DEFAULT_PORTS, Account

EMAIL_ADDRESS = re.compile(r"[^\s/:@]+@(?P<domain>[\w-]+(?:\.[\w-]+)+)")

_COUNTRY = r"\.(com?\.[a-z]{2}|com|at|be|ca|cl|de|dk|es|fi|fr|gr|ie|in|it|jp|nl|no|pl|pt|ro|se)"


class Provider(NamedTuple):
    name: str
    domains: str
    """A pattern for what follows the @ in its addresses."""
    host: str
    needs: Literal["password", "app password", "token"]
    how: str
    """What the user must do first."""

    @property
    def advice(self) -> str:
        needs = {
            "password": "IMAP to be switched on",
            "app password": "an app password, not your usual one",
            "token": "an OAuth2 token, and takes no password",
        }[self.needs]
        return f"{self.name} needs {needs}: {self.how}."


_GMX = "allow POP3 and IMAP access in the e-mail settings of its web site"
_CODE = "switch IMAP on in the settings of its web site, and use the authorization code shown"
PROVIDERS = (
    Provider(
        "Gmail",
        r"g(oogle)?mail\.com",
        "imap.gmail.com",
        "app password",
        "turn on 2-Step Verification, then make one at https://myaccount.google.com/apppasswords",
    ),
    Provider(
        "Microsoft",
        rf"(outlook|hotmail|live){_COUNTRY}|msn\.com|[\w-]+\.onmicrosoft\.com",
        "outlook.office365.com",
        "token",
        "sign in with a helper such as oama or mutt_oauth2.py, and set imap_token_command in "
        "config.toml to its command that prints the token",
    ),
    Provider(
        "iCloud",
        r"(icloud|me|mac)\.com",
        "imap.mail.me.com",
        "app password",
        "make one at https://account.apple.com, under Sign-In and Security",
    ),
    Provider(
        "Fastmail",
        r"fastmail\.(com|fm|net|org|us|de|nl|co\.uk|com\.au)",
        "imap.fastmail.com",
        "app password",
        "make one with IMAP access in its Settings, under Privacy & Security",
    ),
    Provider(
        "Yahoo",
        # Yahoo Japan is another company, which must not be sent to these servers.
        rf"yahoo(?!\.co\.jp){_COUNTRY}|(ymail|rocketmail)\.com",
        "imap.mail.yahoo.com",
        "app password",
        "make one at https://login.yahoo.com/account/security",
    ),
    Provider(
        "AOL",
        r"(aol|aim)\.com",
        "imap.aol.com",
        "app password",
        "make one at https://login.aol.com/account/security",
    ),
    Provider("GMX", r"gmx\.(net|de|at|ch)", "imap.gmx.net", "password", _GMX),
    Provider("GMX", r"gmx\.(com|us|co\.uk)", "imap.gmx.com", "password", _GMX),
    Provider("WEB.DE", r"web\.de", "imap.web.de", "password", _GMX),
    Provider(
        "Yandex",
        r"yandex\.(com|ru)|ya\.ru",
        "imap.yandex.com",
        "app password",
        "switch IMAP on in the mail settings, then make one at https://id.yandex.com/security",
    ),
    Provider("163.com", r"163\.com", "imap.163.com", "app password", _CODE),
    Provider("126.com", r"126\.com", "imap.126.com", "app password", _CODE),
    Provider("QQ Mail", r"(qq|foxmail)\.com", "imap.qq.com", "app password", _CODE),
)


def provider_at(host: str) -> Provider | None:
    return next((provider for provider in PROVIDERS if provider.host == host), None)


def account_of(email_address: str) -> Account:
    """Return the IMAP account behind an address. No host is guessed: it would get the password."""
    name, _, domain = email_address.rpartition("@")
    domain = domain.lower()
    for provider in PROVIDERS:
        if re.fullmatch(provider.domains, domain):
            return Account("imaps", f"{name}@{domain}", provider.host, DEFAULT_PORTS["imaps"])
    raise ConfigError(
        f"The IMAP server for {domain} is not known. Find its name in your mail program's "
        f"settings, and write the account as imaps://{email_address}@SERVER."
    )
