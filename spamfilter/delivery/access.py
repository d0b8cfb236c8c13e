"""Whose model a caller may reach, whether it may train, and in whose name."""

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
            raise ConfigError("--per-user needs Linux.")
        self.per_user = per_user
        self._tcp_training = tcp_training
        # Root and the daemon's own account could open any model without asking us.
        self._owner_ids = {0, os.geteuid()}
        self._mail_accounts = {_account_id(name): name for name in mail_accounts}

    def user(self, client: socket.socket, claimed: str | None) -> str | None:
        """Return the user whose model serves this request, or None for the site's."""
        if not self.per_user:
            # spamc always sends a login name, wanted or not.
            return None
        _check_name(claimed)
        caller_id = _caller_id(client)
        if caller_id in self._mail_accounts:
            # Without -u, spamc names the account itself, whose model no delivery would read.
            return claimed if claimed and claimed != self._mail_accounts[caller_id] else None
        if caller_id in self._owner_ids:
            return claimed or None
        if not (caller := _login(caller_id)):
            raise RefusedError("the caller has no account name", os.EX_NOUSER)
        if claimed and claimed != caller:
            raise RefusedError("only a --mail-account may name another user", os.EX_NOPERM)
        return caller

    def teacher(self, client: socket.socket, claimed: str | None) -> str:
        """Return the name under which a caller teaches the site's model; its owner has none."""
        _check_name(claimed)
        caller_id = _caller_id(client)
        caller = _login(caller_id) or f"#{caller_id}"
        if caller_id in self._mail_accounts:
            return claimed or caller
        if caller_id in self._owner_ids:
            return claimed if claimed and claimed != caller else ""
        return caller

    def check_training(self, client: socket.socket) -> None:
        if not (self._tcp_training or _is_local(client)):
            raise RefusedError("training over TCP needs --tcp-training", os.EX_NOPERM)

    def check_status(self, client: socket.socket) -> None:
        if not _is_local(client):
            raise RefusedError("STATUS is not served over TCP", os.EX_NOPERM)


def _check_name(claimed: str | None) -> None:
    if claimed and (len(claimed) > MAX_USER_LENGTH or not claimed.isprintable()):
        raise RefusedError("bad user name", os.EX_NOUSER)


def _is_local(client: socket.socket) -> bool:
    return client.family == socket.AF_UNIX


def _caller_id(client: socket.socket) -> int:
    if not _is_local(client):
        # TCP cannot say who is calling: whoever opens a port vouches for those who can reach it.
        return os.geteuid()
    if sys.platform == "linux":
        credentials = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    else:
        # SOL_LOCAL and LOCAL_PEERCRED, from <sys/un.h> on macOS and FreeBSD.
        credentials = client.getsockopt(0, 1, 128)
    # In both `ucred` and `xucred`, the account comes second.
    return int(struct.unpack_from("iI", credentials)[1])


def _login(account_id: int) -> str | None:
    try:
        return pwd.getpwuid(account_id).pw_name
    except KeyError:
        return None


def _account_id(name: str) -> int:
    try:
        return pwd.getpwnam(name).pw_uid
    except KeyError:
        raise ConfigError(f"There is no account {name!r}.") from None
