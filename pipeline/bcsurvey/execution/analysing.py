"""From items to tables, at the cost of only those modules that an analysis fails on."""

from collections.abc import Callable, Iterable, Iterator

from bcsurvey.analyses.survey import Chunk, chunks
from bcsurvey.execution.faults import failure_of, isolate
from bcsurvey.sources.items import Item, ModuleBytes

Analyse = Callable[[list[Item]], Chunk]


def analysed(items: Iterable[Item], analyse: Analyse) -> Iterator[tuple[list[Item], Chunk]]:
    """Each group of items with its results."""

    def attempt(group: list[Item]) -> tuple[list[Item], Chunk]:
        return group, analyse(group)

    def blame(item: Item, error: Exception) -> tuple[list[Item], Chunk]:
        if not isinstance(item, ModuleBytes):
            raise error
        return [item], analyse([failure_of(item.source, item.key, error)])

    for group in chunks(items):
        yield from isolate(attempt, group, blame)
