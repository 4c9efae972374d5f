"""What the sub-element walks take."""

from collections.abc import Iterator

from bcsurvey.analyses.walk.summary import WALKS, headline
from bcsurvey.reports.blocks import Block, Facts
from bcsurvey.reports.ranking import Ranking
from bcsurvey.reports.scope import Scope


def walks(scope: Scope) -> Ranking:
    caveats = {"over_budget": "Where over budget, visits and depth are lower bounds."}
    return scope.ranking(WALKS, "Sub-element walks", ["graph", "mode"], sums=(), caveats=caveats)


def blocks(scope: Scope) -> Iterator[Block | Ranking]:
    yield Facts(headline(scope).facts)
    yield walks(scope)
