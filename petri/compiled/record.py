"""Records with named fields: one annotated class gives mypy the fields and NumPy the dtype."""

import functools
from typing import Annotated, Any, TypeAlias, get_type_hints

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Int: TypeAlias = Annotated[int, np.int64]
Float: TypeAlias = Annotated[float, np.float64]


class Bits:
    """Marks a field as a `Bitset` with room for `capacity` members."""

    def __init__(self, capacity: int | str) -> None:
        self.capacity = capacity


@functools.cache
def dtype_of(record: type, **sizes: int) -> np.dtype[Any]:
    """Return the dtype of a class whose fields read `Annotated[type, element, *shape]`.

    An element is a NumPy scalar type or `Bits`. A length given as a string is looked up in `sizes`.
    """

    def length(size: int | str) -> int:
        return sizes[size] if isinstance(size, str) else size

    fields = []
    for name, hint in get_type_hints(record, include_extras=True).items():
        element, *shape = hint.__metadata__
        if isinstance(element, Bits):
            element = np.dtype([("words", np.uint64, (-(-length(element.capacity) // 64),))], align=True)
        fields.append((name, element, tuple(map(length, shape))))
    return np.dtype(fields, align=True)


def members(stored: Any) -> list[int]:
    """Read a `Bits` field from Python, in ascending order."""
    bits = np.unpackbits(np.ascontiguousarray(stored["words"]).view(np.uint8), bitorder="little")
    return [int(member) for member in np.flatnonzero(bits)]


def store(stored: Any, values: Any) -> None:
    """Write a collection of members to a `Bits` field from Python."""
    words = stored["words"]
    words[:] = np.frombuffer(sum(1 << int(value) for value in set(values)).to_bytes(words.nbytes, "little"), "<u8")
