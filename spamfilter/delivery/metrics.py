"""Counts and timings for Prometheus. Only `serve --metrics` imports this."""

from prometheus_client import Counter, Histogram, disable_created_metrics, start_http_server

from spamfilter.delivery.listeners import describe
from spamfilter.errors import ConfigError
from spamfilter.results import VERDICTS, Result

SECONDS_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10)


class Metrics:
    """Every label is one of our own few words: none comes from a client or from mail."""

    def __init__(self, address: tuple[str, int]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._verdicts = Counter("spamfilter_verdicts", "Messages scored.", ["verdict"])
        self._unscored = Counter("spamfilter_unscored", "Messages passed on unscored.", ["reason"])
        self._training = Counter("spamfilter_training", "Lessons received.", ["action", "outcome"])
        self._refused = Counter("spamfilter_refused", "Requests refused.", ["reason"])
        self._seconds = Histogram(
            "spamfilter_scoring_seconds",
            "Time from a message's arrival to its verdict.",
            buckets=SECONDS_BUCKETS,
        )
        for verdict in VERDICTS:
            self._verdicts.labels(verdict)
        try:
            start_http_server(address[1], address[0])
        except OSError as error:
            raise ConfigError(f"Cannot serve metrics on {describe(address)}: {error}.") from error

    def scored(self, result: Result, seconds: float) -> None:
        if result.reason and result.is_unscored:
            self._unscored.labels(result.reason).inc()
        else:
            self._verdicts.labels(result.verdict).inc()
        self._seconds.observe(seconds)

    def told(self, action: str, outcome: str) -> None:
        self._training.labels(action, outcome).inc()

    def refused(self, reason: str) -> None:
        self._refused.labels(reason).inc()
