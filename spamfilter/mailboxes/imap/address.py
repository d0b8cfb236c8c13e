"""What an `imaps://user@host/Folder` address says."""

import ipaddress
import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from spamfilter.errors import ConfigError

IMAP_SCHEMES = ("imap://", "imaps://")
INBOX = "INBOX"
DEFAULT_PORTS = {"imap": 143, "imaps": 993}

# Not urlsplit: people write @ in a user name, and # or ? in a folder name, without escaping them.
_ADDRESS = re.compile(
    r"(?P<scheme>imaps?)://(?P<user>[^/]+)@(?P<host>[\w.-]+|\[[0-9a-f:.]+\])"
    r"(?::(?P<port>[0-9]{1,5}))?(?:/(?P<folder>.*))?",
    re.IGNORECASE,
)
# RFC 5092, which has a slash before the UID.
_MESSAGE = re.compile(
    r"(.*?)(?:;UIDVALIDITY=([0-9]{1,10}))?/?;UID=([0-9]{1,10})", re.IGNORECASE | re.DOTALL
)


class Account(NamedTuple):
    scheme: str
    user: str
    host: str
    port: int

    @property
    def needs_starttls(self) -> bool:
        """Only a connection that stays on this machine may go unencrypted."""
        if self.scheme == "imaps" or self.host == "localhost":
            return False
        try:
            return not ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return True

    def url(self, folder: str = "") -> str:
        """Spell the address of a folder the same way, however it was typed."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == DEFAULT_PORTS[self.scheme] else f":{self.port}"
        user = quote(self.user, safe="@+")
        folder = INBOX if folder.upper() == INBOX else folder.replace("%", "%25")
        folder = re.sub("(?i);(?=UID)", "%3B", folder)
        return f"{self.scheme}://{user}@{host}{port}/{folder}"


def message_address(folder_address: str, validity: int, uid: int) -> str:
    return f"{folder_address};UIDVALIDITY={validity};UID={uid}"


def split_message_address(address: str) -> tuple[str, int | None, int | None]:
    """Return the address of the folder, and any UIDVALIDITY and UID that follow it."""
    match = _MESSAGE.fullmatch(address)
    if not match:
        return address, None, None
    return match[1], int(match[2]) if match[2] else None, int(match[3])


def parse_address(address: str) -> tuple[Account, str]:
    """Return the account and the folder. No error repeats the address: it may hold a password."""
    match = _ADDRESS.fullmatch(address)
    if match and ":" in match["user"]:
        raise ConfigError(
            "An IMAP address must not hold a password, where other users and the shell's history "
            "can see it. Set imap_password_command in config.toml, or type it when asked."
        )
    if not match or int(match["port"] or 0) > 65535:
        raise ConfigError(
            "An IMAP address has the form imaps://user@host/Folder, with :port after the host if "
            "need be, and no password."
        )
    scheme, user = match["scheme"].lower(), unquote(match["user"])
    folder = unquote((match["folder"] or "").rstrip("/"))
    if re.search(r"[\x00-\x1f\x7f\ud800-\udfff]", user + folder):
        raise ConfigError("An IMAP address must be UTF-8 text without control characters.")
    port = int(match["port"] or DEFAULT_PORTS[scheme])
    account = Account(scheme, user, match["host"].strip("[]").lower(), port)
    return account, INBOX if folder.upper() in ("", INBOX) else folder
