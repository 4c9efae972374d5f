"""Connected components of a few edges."""

from collections.abc import Iterable


def connected(edges: Iterable[tuple[int, int]]) -> dict[int, int]:
    """For each end of an edge, the least number that it is connected with."""
    parents: dict[int, int] = {}

    def leader(item: int) -> int:
        while (parent := parents.setdefault(item, item)) != item:
            parents[item] = parents[parent]
            item = parents[item]
        return item

    for ends in edges:
        low, high = sorted(map(leader, ends))
        parents[high] = low
    return {item: leader(item) for item in list(parents)}
