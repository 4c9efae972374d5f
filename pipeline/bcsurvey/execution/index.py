"""Which earlier batch has a module, by its identity. The client writes it, for the workers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec
import numpy as np
import numpy.typing as npt

from bcsurvey.execution.batches import Earlier
from bcsurvey.store.layout import INDEX
from bcsurvey.store.storage import Storage, write_file

Keys = npt.NDArray[np.uint64]

# A word holds the start of an identity, then a batch's number. That batch's receipt has the rest.
_KEY_DIGITS = 10
_NUMBER_BITS = np.uint64(24)


class Index(msgspec.Struct, frozen=True):
    batches: list[Earlier] = []
    words: bytes = b""  # Sorted.

    def look_up(self, identities: Sequence[str]) -> Iterator[tuple[str, Earlier]]:
        """The first batch that seems to have each, if any does."""
        if not self.words:
            return
        words, keys = np.frombuffer(self.words, np.uint64), keys_of(identities)
        # Of a word with another key, more than a batch's number is left.
        numbers = words.take(np.searchsorted(words, keys), mode="clip") ^ keys
        for identity, number in zip(identities, numbers.tolist(), strict=True):
            if number < len(self.batches):
                yield identity, self.batches[number]


def keys_of(identities: Iterable[str]) -> Keys:
    return np.array([int(each[:_KEY_DIGITS], 16) for each in identities], np.uint64) << _NUMBER_BITS


def write_index(storage: Storage, keys: Mapping[Earlier, Keys]) -> None:
    words = np.concatenate([np.empty(0, np.uint64), *keys.values()])
    words |= np.arange(len(keys), dtype=np.uint32).repeat(np.fromiter(map(len, keys.values()), int))
    words.sort()
    write_file(storage, INDEX, msgspec.msgpack.encode({"batches": list(keys), "words": words.data}))


def read_index(storage: Storage) -> Index:
    return msgspec.msgpack.decode(storage.read(INDEX), type=Index)
