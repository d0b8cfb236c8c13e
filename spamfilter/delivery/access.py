"""Whose model a caller may reach, and whether it may train."""

import os
import pwd
import socket
import struct
import sys
from collections.abc import Sequence

from spamfilter.delivery.limits import RefusedError
from spamfilter.errors import ConfigError

MAX_USER_LENGTH = 320  # The longest mail address.


class Access:
    def __init__(self, per_user: bool, mail_accounts: Sequence[str], tcp_training: bool) -> None:
        if per_user and sys.platform != "linux":
            raise ConfigError("--per-user needs Linux, which says who is calling on a socket.")
        if mail_accounts and not per_user:
            raise ConfigError("--mail-account needs --per-user. To share the socket, use --group.")
        self._per_user = per_user
        self._tcp_training = tcp_training
        # Root and the daemon's own account could open any model without asking us.
        self._trusted_ids = {0, os.geteuid(), *map(_account_id, mail_accounts)}

    def user(self, client: socket.socket, claimed: str | None) -> str | None:
        """Return the user whose model serves this request, or None for the site's."""
        if not self._per_user:
            # spamc always sends a login name, wanted or not.
            return None
        if claimed and (len(claimed) > MAX_USER_LENGTH or not claimed.isprintable()):
            raise RefusedError("bad user name", os.EX_NOUSER)
        # TCP cannot say who is calling: whoever opens a port vouches for those who can reach it.
        if not _is_local(client) or (caller_id := _caller_id(client)) in self._trusted_ids:
            return claimed or None
        try:
            caller = pwd.getpwuid(caller_id).pw_name
        except KeyError:
            raise RefusedError("the caller has no account name", os.EX_NOUSER) from None
        if claimed and claimed != caller:
            raise RefusedError("only a --mail-account may name another user", os.EX_NOPERM)
        return caller

    def check_training(self, client: socket.socket) -> None:
        if not (self._tcp_training or _is_local(client)):
            raise RefusedError("training over TCP needs --tcp-training", os.EX_NOPERM)

    def check_status(self, client: socket.socket) -> None:
        if not _is_local(client):
            raise RefusedError("STATUS is not served over TCP", os.EX_NOPERM)


def _is_local(client: socket.socket) -> bool:
    return client.family == socket.AF_UNIX


def _caller_id(client: socket.socket) -> int:
    credentials = struct.Struct("iII")  # Process, account and group.
    packed = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, credentials.size)
    return int(credentials.unpack(packed)[1])


def _account_id(name: str) -> int:
    try:
        return pwd.getpwnam(name).pw_uid
    except KeyError:
        raise ConfigError(f"There is no account {name!r}.") from None
