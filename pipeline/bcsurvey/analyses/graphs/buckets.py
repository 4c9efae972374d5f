"""A counting sort by small keys: `clear`, `count` each row, `lay_from`, and `place` each row."""

from bcsurvey.kernels import I32, Vector, inlined

Buckets = Vector[I32]


@inlined
def clear(buckets: Buckets, keys: int) -> None:
    buckets.assign(keys, 0)


@inlined
def count(buckets: Buckets, key: int) -> None:
    buckets[key] += 1


@inlined
def lay_from(buckets: Buckets, first: int) -> None:
    for key in range(len(buckets)):
        buckets[key], first = first, first + buckets[key]


@inlined
def place(buckets: Buckets, key: int) -> int:
    buckets[key] += 1
    return buckets[key] - 1
