"""Which assumed labels the rest of the mail contradicts too strongly to be believed.

A message's *contradiction* is its score toward the other label, by a model that lacks it.
"""

import numpy as np

from spamfilter.system.arrays import Floats, Integers, Mask

# Beyond this, a label is more likely wrong than right where wrong labels are common.
STRONG = 2.5
# A class of few messages has few kinds of mail, and a new kind looks like the other class.
# So with this many messages, a contradiction counts one less; with a tenth of them, ten less.
_SCARCE_MESSAGES = 100
_LEAST_DOUBTED = 2.0

# One of a site's users may contradict its model this often, among the latest messages.
_TEACHER_ALLOWANCE = 3
# One who goes on doing so in this share of their lessons is not believed in anything.
_UNRELIABLE_SHARE = 0.25


def contradictions(scores: Floats, classes: Integers, messages: Floats) -> Floats:
    """`messages` is how many of each class the model holds."""
    scarcity = _SCARCE_MESSAGES / np.maximum(messages, 1)
    return np.asarray((1 - 2 * classes) * scores - scarcity.take(classes), np.float64)


def doubt_folders(against: Floats, classes: Integers, messages: Floats) -> Mask:
    """Doubt readily in a class with much misfiled mail, and hardly ever in a clean one.

    There the few that look wrong are mostly hard ham, which is what protects other ham.
    """
    misfiled = np.bincount(classes, against > STRONG, 2)
    odds_of_right = np.log((messages + _SCARCE_MESSAGES) / (misfiled + 0.5))
    return np.asarray(against > np.maximum(odds_of_right - 0.5, _LEAST_DOUBTED).take(classes))


def doubt_teacher(against: Floats, earlier: Floats) -> Mask:
    """Bound one user's pull on a site's model, given the contradictions of their latest lessons."""
    is_strong = np.concatenate([earlier, against]) > STRONG
    so_far = is_strong.cumsum()
    is_unreliable = so_far > _UNRELIABLE_SHARE * np.arange(1, len(so_far) + 1)
    doubted: Mask = (so_far > _TEACHER_ALLOWANCE) & (is_strong | is_unreliable)
    return doubted[len(earlier) :]
