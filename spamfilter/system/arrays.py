"""Names for the array types that the stages pass along, and small array routines."""

from typing import Any, TypeAlias, TypeVar

import numpy as np

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Integers: TypeAlias = np.ndarray[Any, np.dtype[np.signedinteger[Any]]]
Tokens: TypeAlias = np.ndarray[Any, np.dtype[np.uint64]]
Repeats: TypeAlias = np.ndarray[Any, np.dtype[np.uint8]]
Mask: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]

Array = TypeVar("Array", Floats, Integers, Tokens)


def first_of_each(ordered: Array, *, and_end: bool = False) -> Mask:
    """Mark the first of each run of equal values, and perhaps the place after the last."""
    first = np.empty(len(ordered) + and_end, bool)
    first[:1] = first[len(ordered) :] = True
    np.not_equal(ordered[1:], ordered[:-1], out=first[1 : len(ordered)])
    return first


def distinct(values: Array) -> Array:
    """Return each value once, in order. `np.unique` is slower, and imports `numpy.ma`."""
    ordered = np.sort(values)
    return ordered.compress(first_of_each(ordered))


def spans(starts: Integers, lengths: Integers) -> Integers:
    """Return the indices of several ranges, one range after another."""
    ends = lengths.cumsum()
    indices: Integers = (starts - ends + lengths).repeat(lengths)
    indices += np.arange(len(indices))
    return indices


def sums_by_cell(cells: Integers, terms: Floats | float, size: int) -> Floats:
    """Like `np.bincount`, in half the time."""
    sums = np.zeros(size)
    np.add.at(sums, cells, terms)
    return sums
