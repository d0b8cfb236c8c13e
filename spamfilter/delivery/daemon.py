"""Put the daemon together and run it."""

import ctypes
import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple

from spamfilter.delivery.access import Access
from spamfilter.delivery.connections import Connections
from spamfilter.delivery.listeners import Address, describe, listening, parse_address, parse_tcp
from spamfilter.delivery.models import Models
from spamfilter.delivery.service import Service
from spamfilter.errors import ConfigError
from spamfilter.system.home import SOCKET_NAME, make_home

if TYPE_CHECKING:
    from spamfilter.delivery.metrics import Metrics

M_ARENA_MAX = -8  # From glibc's malloc.h.

log = logging.getLogger(__name__)


class Options(NamedTuple):
    """The options of `spamfilter serve`, as the user wrote them."""

    socket: str | None
    listen: str | None
    milter: str | None
    group: str | None
    tcp_training: bool
    per_user: bool
    mail_accounts: Sequence[str]
    metrics: str | None


def run(home: str, options: Options) -> None:
    """Serve until SIGTERM or SIGINT, then finish the work in hand."""
    _share_one_heap()
    if options.tcp_training and not options.listen:
        raise ConfigError("--tcp-training needs --listen HOST:PORT.")
    addresses: list[tuple[str, Address]] = []
    if options.listen:
        addresses.append(("spamd", parse_tcp(options.listen)))
    if options.milter:
        addresses.append(("milter", parse_address(options.milter)))
    # Last, so that whoever finds this socket can rely on the others.
    path = options.socket or os.path.join(home, SOCKET_NAME)
    addresses.append(("spamd", parse_address(f"unix:{path}")))
    access = Access(options.per_user, options.mail_accounts, options.tcp_training)
    metrics = _start_metrics(options.metrics) if options.metrics else None

    make_home(home)
    service = Service(Models(home), access, metrics)
    speakers = {"spamd": service.speak_spamd, "milter": service.speak_milter}
    connections = Connections()
    with ExitStack() as listeners:
        handlers = {
            listeners.enter_context(listening(address, options.group)): speakers[protocol]
            for protocol, address in addresses
        }
        places = ", ".join(f"{protocol} on {describe(address)}" for protocol, address in addresses)
        log.info("serving %s: %s", home, places)
        connections.accept_until_signalled(handlers)
    # The addresses are free now, so a new daemon can start while this one finishes.
    connections.finish()
    log.info("stopped")


def _share_one_heap() -> None:
    """Keep glibc from giving threads their own heaps, each of which hoards what it once held."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_ARENA_MAX, 1)


def _start_metrics(address: str) -> "Metrics":
    try:
        from spamfilter.delivery.metrics import Metrics
    except ImportError as error:
        raise ConfigError("--metrics needs the extra: install spamfilter[metrics].") from error
    return Metrics(parse_tcp(address))
