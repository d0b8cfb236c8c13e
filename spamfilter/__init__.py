"""A naive Bayes spam filter. `SpamFilter` is its Python interface."""

# The hook imports this package for every message, so nothing is loaded until it is asked for.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from spamfilter.engine.spam_filter import SpamFilter
    from spamfilter.errors import SpamfilterError

__all__ = ["SpamFilter", "SpamfilterError"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from spamfilter import errors
    from spamfilter.engine import spam_filter

    return getattr(spam_filter if name == "SpamFilter" else errors, name)
