"""What is said of a fault at delivery: a word for the `unscored` stamp, and a line for the log."""

from spamfilter.errors import ConfigError, SpamfilterError, StoreError, StoreUnavailableError

_REASONS = (
    (StoreUnavailableError, "store-unavailable"),
    (StoreError, "store-unreadable"),
    (ConfigError, "bad-config"),
    (MemoryError, "out-of-memory"),
)


def reason_for(error: BaseException) -> str:
    return next((word for kind, word in _REASONS if isinstance(error, kind)), "internal-error")


def describe_fault(error: BaseException) -> str:
    if isinstance(error, SpamfilterError | OSError | ImportError):
        return str(error)
    import traceback

    # The text of any other error might quote the mail.
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {place.filename}, line {place.lineno}"
