"""Where Thunderbird keeps its profiles, and which IMAP accounts a profile holds copies of."""

import re
from collections import defaultdict
from pathlib import Path

from spamfilter.mailboxes.imap.address import DEFAULT_PORTS, Account

THUNDERBIRD_HOMES = (
    ".thunderbird",
    ".mozilla-thunderbird",
    ".config/thunderbird",
    "snap/thunderbird/common/.thunderbird",
    ".var/app/org.mozilla.Thunderbird/.thunderbird",
    ".var/app/net.thunderbird.Thunderbird/.thunderbird",
    "Library/Thunderbird/Profiles",
)

_SERVER_SETTING = re.compile(r'^user_pref\("mail\.server\.(\w+)\.([\w-]+)", *"?(.*?)"?\);', re.M)
_SOCKET_TYPE_TLS = "3"


def cached_accounts(profile: Path) -> dict[str, str]:
    """Return each IMAP account's address, by the name of the folder in ImapMail that caches it.

    Such a cache is not worth following: mail that has left a folder stays in its file, unmarked.
    """
    try:
        settings = (profile / "prefs.js").read_text("utf-8", errors="replace")
    except OSError:
        return {}
    servers: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for server_id, name, value in _SERVER_SETTING.findall(settings):
        servers[server_id][name] = re.sub(r"\\(.)", r"\1", value)
    accounts = {}
    for server in servers.values():
        # Older versions keep the first names, and note later changes beside them.
        host = server.get("realhostname") or server.get("hostname")
        user = server.get("realuserName") or server.get("userName")
        if server.get("type") == "imap" and host and user:
            scheme = "imaps" if server.get("socketType") == _SOCKET_TYPE_TLS else "imap"
            port = server.get("port", "")
            number = int(port) if port.isdecimal() else DEFAULT_PORTS[scheme]
            cache = server.get("directory-rel") or server.get("directory") or host
            accounts[Path(cache).name] = Account(scheme, user, host.lower(), number).url()
    return accounts
