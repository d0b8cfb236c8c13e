"""Reach a Redis server: its address, its time-outs, and its faults in our words."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any
from urllib.parse import parse_qs, urlsplit

import redis
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from spamfilter.errors import ConfigError, StoreError, StoreUnavailableError

# Mail waits for a reader: the hook gives the daemon two seconds in all.
READ_SECONDS = 1
WRITE_SECONDS = 15

_OPTIONS = {"db", "password", "username"}
_TLS_OPTIONS = {*_OPTIONS, "ssl_ca_certs", "ssl_certfile", "ssl_keyfile"}
_BAD_ADDRESS = (
    "The store's address must look like redis://USER:PASSWORD@HOST:PORT/DB, rediss://... or "
    "unix:///PATH?db=DB. Percent-encode any of / ? # @ % [ ] in the password. The options are db, "
    "password, username and, with rediss, ssl_ca_certs, ssl_certfile and ssl_keyfile."
)


class Server:
    """What all of a process's models on one server share. Nothing that may have run is retried."""

    def __init__(self, url: str) -> None:
        self.name, options = _parse_address(url)
        self._password = options.get("password")
        self.reader = _client(options, READ_SECONDS)
        self.writer = _client(options, WRITE_SECONDS)
        self.commits = 0
        self._probe = threading.Thread()

    @contextmanager
    def faults(self, outcome: str = "") -> Iterator[None]:
        """Raise the client's errors as ours. Once Redis has hung, fail at once until it answers."""
        if self._probe.is_alive():
            raise self._hung(outcome)
        try:
            yield
        except (redis.RedisError, OSError) as error:
            # In a transaction, the client raises another error in place of the time-out.
            if any(isinstance(each, redis.TimeoutError) for each in (error, error.__context__)):
                self._probe = threading.Thread(target=self._wait_for_answer, daemon=True)
                self._probe.start()
                raise self._hung(outcome) from None
            # Redis quotes commands that it rejects, so the cause is neither chained nor trusted.
            raise self._translate(error, outcome) from None

    def _hung(self, outcome: str) -> StoreError:
        return StoreUnavailableError(f"Redis at {self.name} is not answering.{outcome}")

    def _translate(self, error: Exception, outcome: str) -> StoreError:
        if isinstance(error, redis.AuthenticationError):
            return StoreError(f"Redis at {self.name} refused the user name or password.{outcome}")
        # A fault in a transaction comes after a quotation of the command, data and all.
        cause = str(error).rpartition(" caused error: ")[2].rstrip(". ")
        if self._password:
            cause = cause.replace(self._password, "***")
        passing = redis.ConnectionError | redis.WatchError | redis.ReadOnlyError | OSError
        kind = StoreUnavailableError if isinstance(error, passing) else StoreError
        return kind(f"Cannot use Redis at {self.name}: {cause}.{outcome}")

    def _wait_for_answer(self) -> None:
        with suppress(redis.RedisError, OSError):
            while True:
                with suppress(redis.TimeoutError):
                    self.reader.ping()
                    return
                time.sleep(0.01)


find_server = cache(Server)


def _client(options: dict[str, Any], seconds: float) -> Any:
    pool = redis.ConnectionPool(
        **options,
        protocol=2,
        # After a failover, an open connection still leads to the old primary, which refuses to
        # write. The retry connects anew.
        retry=Retry(NoBackoff(), 1, (redis.ReadOnlyError,)),
        socket_connect_timeout=seconds,
        socket_timeout=seconds,
        max_connections=10_000,
    )
    return redis.Redis(connection_pool=pool)


def _parse_address(url: str) -> tuple[str, dict[str, Any]]:
    """Return a name with no password in it, and the client's options."""
    try:
        parts = urlsplit(url)
        options: dict[str, Any] = dict(parse_url(url))  # type: ignore[no-untyped-call,unused-ignore]
        # The socket would do this later, and raise an error that is none of the client's.
        options.get("host", "").encode("idna")
    except ValueError:
        raise ConfigError(_BAD_ADDRESS) from None
    if parts.scheme == "unix":
        place, is_whole = f"{parts.path}?db=", bool(parts.path) and not parts.hostname
    else:
        place = f"{parts.netloc.rpartition('@')[2]}/"
        is_whole = bool(parts.hostname and re.fullmatch(r"/?\d*/?", parts.path))
    # A bare / ? or # ends the host early, and part of the password would pass for the address.
    is_cut = "@" in parts.path + parts.query or "#" in url
    allowed = _TLS_OPTIONS if parts.scheme == "rediss" else _OPTIONS
    if is_cut or not is_whole or not allowed.issuperset(parse_qs(parts.query)):
        raise ConfigError(_BAD_ADDRESS)
    return f"{parts.scheme}://{place}{options.get('db', 0)}", options
