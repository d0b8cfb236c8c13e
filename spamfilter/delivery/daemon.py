"""Put the daemon together and run it."""

import asyncio
import ctypes
import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, NamedTuple

from spamfilter.delivery.access import Access
from spamfilter.delivery.connections import Connections
from spamfilter.delivery.learning import Learners
from spamfilter.delivery.listeners import Address, describe, listening, parse_address, parse_tcp
from spamfilter.delivery.models import Models
from spamfilter.delivery.readers import Readers
from spamfilter.delivery.reasons import describe_fault
from spamfilter.delivery.scoring import Scorer
from spamfilter.delivery.service import Service
from spamfilter.errors import ConfigError
from spamfilter.system.home import SOCKET_NAME, make_home
from spamfilter.system.ownership import let_through

if TYPE_CHECKING:
    from spamfilter.delivery.metrics import Metrics

M_ARENA_MAX = -8  # From glibc's malloc.h.
# While another thread is at work, the event loop waits this long after each system call.
SWITCH_SECONDS = 0.0002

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
    sys.setswitchinterval(SWITCH_SECONDS)
    asyncio.run(_serve(home, options))
    log.info("stopped")


async def _serve(home: str, options: Options) -> None:
    addresses = _addresses(home, options)
    access = Access(options.per_user, options.mail_accounts, options.tcp_training)
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    # Early, so that it cannot kill us while the model loads. The loop acts on it only after that.
    models: Models
    loop.add_signal_handler(signal.SIGHUP, lambda: _reload(models))
    with closing(Readers()) as readers:
        metrics = _start_metrics(options.metrics) if options.metrics else None
        make_home(home)
        if options.group and any(os.path.dirname(str(place)) == home for _, place in addresses):
            let_through(home)
        models = Models(home)
        learners, connections = Learners(models), Connections()
        service = Service(models, Scorer(models, readers), learners, access, metrics)
        speakers = {"spamd": service.speak_spamd, "milter": service.speak_milter}
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stopping.set)
        with ExitStack() as listeners:
            handlers = {
                listeners.enter_context(listening(address, options.group)): speakers[protocol]
                for protocol, address in addresses
            }
            places = (f"{protocol} on {describe(address)}" for protocol, address in addresses)
            log.info("serving %s: %s", home, ", ".join(places))
            await connections.accept_until(stopping, handlers)
        # The addresses are free now, so a new daemon can start while this one finishes.
        await connections.finish()
        await learners.finish()


def _addresses(home: str, options: Options) -> list[tuple[str, Address]]:
    """Return each protocol with a place to speak it."""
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
    return addresses


def _reload(models: Models) -> None:
    try:
        models.reload()
    except Exception as error:
        log.error("not reloaded, so the old settings stand: %s", describe_fault(error))
    else:
        log.info("reloaded")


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
