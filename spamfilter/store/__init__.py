"""Where the ledger and the counts are kept."""

import os

from spamfilter.config import Config
from spamfilter.errors import ConfigError
from spamfilter.store.base import Store


def open_store(home: str, config: Config, user: str | None = None) -> Store:
    """Return the site's store or one user's. Nothing is opened or created until it is used."""
    namespace = None if user is None else user_key(user)
    if not config.store:
        from spamfilter.store.sqlite import SqliteStore

        folder = home if namespace is None else os.path.join(home, "users")
        return SqliteStore(home, os.path.join(folder, f"{namespace or 'model'}.sqlite"))
    if not config.store.startswith(("redis://", "rediss://", "unix://")):
        raise ConfigError("The store must be a redis://, rediss:// or unix:// address, or unset.")
    try:
        from spamfilter.store.redis import RedisStore
    except ImportError as error:
        raise ConfigError("A Redis store needs spamfilter's `redis` extra. Install it.") from error
    return RedisStore(home, config.store, namespace)


def user_key(user: str) -> str:
    """Name a user's files and keys by a digest, so that no user name is ever a path or a key."""
    import hashlib

    return hashlib.sha256(user.encode(errors="surrogateescape")).hexdigest()[:32]
