"""The table of measures: the numbers about a message that the combiner turns into its score.

To add one, append a row. Stored models know measures by name, so none is removed or renamed.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from spamfilter.features.fields import FIELD_NAMES, FIELDS, HEADER_FIELDS
from spamfilter.system.arrays import Floats

# Evidence is trusted in full once the rarer class has a few times this many messages. Until then
# the score leans on which class has been commoner.
_TRUST_MESSAGES = 8
_BASE_RATE_LEAN = 0.2
# A token is more often known to the commoner class, which tilts every score its way by about this
# much for each factor of e between the classes. The tilt fades as the rarer class grows.
_TILT = 0.1
_TILT_MESSAGES = 300
# Before any fitting, log-odds are this many times the plain score.
PLAIN_SLOPE = 16.0


class Survey(NamedTuple):
    """What measures are taken from. The arrays have a row for each message."""

    field_scores: Floats
    """Each multiplied by its field's share, so that a row adds up to the plain score."""
    tokens: Floats
    known_tokens: Floats
    ham: float
    """How many messages the model holds."""
    spam: float
    trust: float


class Measure(NamedTuple):
    name: str
    take: Callable[[Survey], Floats | float]
    """Gives zero where it has nothing to say."""
    prior: float
    """Its coefficient before any fitting."""
    deviation: float
    """How far, as a standard deviation, fitting may be expected to move that."""


def trust(ham: float, spam: float) -> float:
    return 1 - math.exp(-min(ham, spam) / _TRUST_MESSAGES)


def _balance(survey: Survey) -> float:
    ham, spam = survey.ham, survey.spam
    tilt = _TILT * math.log((spam + 1) / (ham + 1)) / (1 + min(ham, spam) / _TILT_MESSAGES)
    lean = _BASE_RATE_LEAN * (spam - ham) / (spam + ham + 2)
    return (1 - survey.trust) * lean - survey.trust * tilt


# These two are centred on an ordinary message: 400 tokens, of which 70% are known.
def _unknown_share(survey: Survey) -> Floats:
    return survey.trust * (0.7 - survey.known_tokens / survey.tokens)


def _size(survey: Survey) -> Floats:
    size: Floats = np.log(survey.tokens / 400)
    return survey.trust * size


def _mean_score(*names: str) -> Floats:
    """Return what to multiply field scores by, to get about the mean of those fields."""
    is_named = np.isin(FIELD_NAMES, names)
    return np.asarray(is_named / (is_named @ [field.weight for field in FIELDS]), np.float64)


_BEYOND_TEXT = set(HEADER_FIELDS) - {"subject"}
_PARTS = np.column_stack(
    [_mean_score("fragments"), _mean_score(*_BEYOND_TEXT), _mean_score("body", "phrases")]
)
_TEXT_WEIGHT = sum(field.weight for field in FIELDS if field.name in ("body", "phrases"))


def _dilution(survey: Survey) -> Floats:
    """Where the opening and the headers both say spam, good words further on excuse little."""
    opening, headers, text = np.einsum("mf,fp->pm", survey.field_scores, _PARTS)
    agreed = np.maximum(np.minimum(opening, headers), 0)
    shortfall: Floats = np.minimum(np.maximum(agreed - text, 0), 3 * agreed)
    return survey.trust * _TEXT_WEIGHT * shortfall


# Each field's score is a measure too, and these come after them.
MEASURES = (
    Measure("balance", _balance, prior=PLAIN_SLOPE, deviation=0.1),
    Measure("unknown share", _unknown_share, prior=0, deviation=1),
    Measure("size", _size, prior=0, deviation=0.3),
    Measure("dilution", _dilution, prior=PLAIN_SLOPE, deviation=1),
)
MEASURE_NAMES = (*FIELD_NAMES, *(measure.name for measure in MEASURES))
OF_FIELDS = slice(len(FIELD_NAMES))


def take_measures(survey: Survey) -> Floats:
    """Return an array of shape (messages, MEASURE_NAMES)."""
    measures = np.empty((len(survey.tokens), len(MEASURE_NAMES)))
    measures[:, OF_FIELDS] = survey.trust * survey.field_scores
    for place, measure in enumerate(MEASURES, len(FIELD_NAMES)):
        measures[:, place] = measure.take(survey)
    return measures


class StoredOrder:
    """The order in which one model keeps measures: as it always has, and then any that are new."""

    def __init__(self, stored: Sequence[str] = ()) -> None:
        self.names = [*stored, *(name for name in MEASURE_NAMES if name not in stored)]
        self.places = list(map(MEASURE_NAMES.index, self.names))
        """Where each of `names` is in MEASURE_NAMES."""

    def pack(self, measures: Floats) -> list[bytes]:
        ordered = measures[:, self.places] if measures.size else measures
        return [row.tobytes() for row in ordered.astype("<f4")]

    def unpack(self, packed: Sequence[bytes]) -> Floats:
        """A measure that is newer than an entry is zero in it."""
        width = len(self.names)
        values = np.frombuffer(b"".join(row.ljust(4 * width, b"\0") for row in packed), "<f4")
        measures = np.empty((len(packed), width))
        measures[:, self.places] = values.reshape(len(packed), width)
        return measures

    def coefficients(self, stored: Sequence[float], prior: Floats) -> Floats:
        """Put stored coefficients in our order, the intercept last. A new one has its prior."""
        coefficients = prior.copy()
        coefficients[[*self.places[: len(stored) - 1], -1]] = stored
        return coefficients
