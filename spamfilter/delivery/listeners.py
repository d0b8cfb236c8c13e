"""Addresses as users write them, and the sockets that listen on them."""

import grp
import os
import re
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spamfilter.delivery.client import approach_socket
from spamfilter.errors import ConfigError

BACKLOG = 1024

# The path of a Unix socket, or a host and port.
Address = str | tuple[str, int]

_HOST_AND_PORT = re.compile(r"(?:inet6?:)?(?:\[([^]]+)\]|([^:/]+)):([0-9]{1,5})")


def parse_tcp(text: str) -> tuple[str, int]:
    match = _HOST_AND_PORT.fullmatch(text)
    if not match or match[2] in ("inet", "inet6") or not 0 < int(match[3]) < 1 << 16:
        raise ConfigError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:7830 or [::1]:7830.")
    return match[1] or match[2], int(match[3])


def parse_address(text: str) -> Address:
    """Read `inet:HOST:PORT`, `HOST:PORT`, `unix:PATH` or a path."""
    if text.startswith("unix:") or "/" in text or not (":" in text or text.isdigit()):
        return os.path.abspath(os.path.expanduser(text.removeprefix("unix:")))
    return parse_tcp(text)


def describe(address: Address) -> str:
    return address if isinstance(address, str) else f"{address[0]} port {address[1]}"


@contextmanager
def listening(address: Address, group: str | None) -> Iterator[socket.socket]:
    """Listen. A Unix socket admits only its owner and `group`, and is removed afterwards."""
    try:
        listener = _bind_unix(address, group) if isinstance(address, str) else _bind_tcp(address)
    except OSError as error:
        cause = error.strerror or error
        raise ConfigError(f"Cannot listen on {describe(address)}: {cause}.") from error
    with listener:
        listener.setblocking(False)
        try:
            yield listener
        finally:
            if isinstance(address, str):
                with suppress(FileNotFoundError):
                    os.unlink(address)


def _bind_tcp(address: tuple[str, int]) -> socket.socket:
    family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
    listener = socket.create_server(address, family=family, backlog=BACKLOG)
    # Accepted sockets inherit this. Without it the end of a reply can wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _bind_unix(path: str, group: str | None) -> socket.socket:
    try:
        group_id = grp.getgrnam(group).gr_gid if group else None
    except KeyError:
        raise ConfigError(f"There is no group {group!r}.") from None
    _remove_if_stale(path)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(approach_socket(path))
    # Nobody can connect before `listen`, so the socket is never open to others, even briefly.
    os.chmod(path, 0o600 if group_id is None else 0o660)
    if group_id is not None:
        os.chown(path, -1, group_id)
    listener.listen(BACKLOG)
    return listener


def _remove_if_stale(path: str) -> None:
    """Clear away the socket of a daemon that was killed, and nothing else."""
    if not os.path.lexists(path):
        return
    if not stat.S_ISSOCK(os.lstat(path).st_mode):
        raise ConfigError(f"{path} exists and is not a socket. Choose another path.")
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(1)
        try:
            probe.connect(approach_socket(path))
        except ConnectionRefusedError:
            os.unlink(path)
            return
    raise ConfigError(f"A daemon is already listening on {path}. Stop it, or choose another path.")
