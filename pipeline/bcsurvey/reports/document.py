"""A whole report, which any format can show."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bcsurvey.errors import SurveyError
from bcsurvey.reports.blocks import Block, Drawing, Paragraph, Points, Table
from bcsurvey.reports.plain import laid_out


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]
    about: Mapping[str, Any] = field(default_factory=dict)  # More top-level keys for JSON.
    listings: Callable[[], Sequence[Table]] = tuple  # What the page lets a reader look up.

    def __str__(self) -> str:
        return laid_out(self.title, self.blocks)

    @property
    def tables(self) -> dict[str, Table]:
        return {block.name: block for block in self.blocks if isinstance(block, Table)}

    @property
    def preamble(self) -> list[Paragraph]:
        """The paragraphs that it starts with, which say what it covers."""
        leading = itertools.takewhile(lambda b: isinstance(b, Paragraph | Points), self.blocks)
        return [block for block in leading if isinstance(block, Paragraph)]

    def only(self, name: str) -> "Document":
        """The preamble and one table."""
        if name not in self.tables:
            raise SurveyError(
                f"there is no table '{name}' here; there are {', '.join(self.tables)}"
            )
        return replace(
            self, blocks=[*self.preamble, replace(self.tables[name], is_data_only=False)]
        )

    @property
    def drawing(self) -> Drawing:
        for block in self.blocks:
            if isinstance(block, Drawing):
                return block
        raise SurveyError(f"{self.title}: there is no cycle or TBAA tree to draw")
