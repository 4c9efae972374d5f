"""Pairs the modules of each link that describe one thing differently."""

from bcsurvey.analyses.programs.index import end_pass, offer_edge, start_graph
from bcsurvey.graph.adjacency import Graph
from bcsurvey.kernels import I32, NONE, Row, Struct, Vector, entry, kernel
from bcsurvey.kernels.hashing import IntMap, map_setdefault

MOST_SIDES = 8


class Claim(Row):
    """How one module describes one thing. Of one key, a lower side leads a higher one."""

    module: I32
    key: I32
    variant: I32
    side: I32  # Its variant and rank.


class Seat(Row):
    """A row of `programs`. Those of one link are adjacent."""

    link: I32
    module: I32
    is_assumed: bool


class Pair(Row):
    claim: I32
    other: I32
    link: I32  # The first in which they meet; for certain, if they do in any.
    links: I32
    is_assumed: bool


class _Side(Row):
    """The claim that speaks for one side in the current link."""

    claim: I32
    following: I32  # The side of the same key that it leads, or NONE.
    is_assumed: bool


class Pairing(Struct):
    claims: Vector[Claim]
    seats: Vector[Seat]
    modules: int
    keys: int
    is_mutual: bool  # Each claim is paired with every other side, and not only with the first.
    pairs: Vector[Pair]

    claims_of: Graph  # From modules.
    sides: Vector[_Side]
    first_side: Vector[I32]  # By key.
    pair_of: IntMap


@entry
def pair_claims(pairing: Pairing) -> None:
    seats, claims_of = pairing.seats, pairing.claims_of
    start_graph(claims_of, pairing.modules)
    for _ in range(2):
        for claim in range(len(pairing.claims)):
            offer_edge(claims_of, pairing.claims[claim].module, claim)
        end_pass(claims_of)
    pairing.first_side.assign(pairing.keys, NONE)
    begin = 0
    for end in range(1, len(seats) + 1):
        if end == len(seats) or seats[end].link != seats[begin].link:
            _pair_link(pairing, begin, end)
            begin = end


@kernel
def _pair_link(pairing: Pairing, begin: int, end: int) -> None:
    claims_of = pairing.claims_of
    for turn in range(2):
        for row in range(begin, end):
            seat = pairing.seats[row]
            for edge in range(claims_of.offsets[seat.module], claims_of.offsets[seat.module + 1]):
                if turn == 0:
                    _take_side(pairing, claims_of.targets[edge], seat.is_assumed)
                else:
                    _oppose(pairing, claims_of.targets[edge], seat)
    for side in range(len(pairing.sides)):
        pairing.first_side[pairing.claims[pairing.sides[side].claim].key] = NONE
    pairing.sides.clear()


@kernel
def _take_side(pairing: Pairing, claim: int, is_assumed: bool) -> None:
    """Keeps a key's sides in order. A module that is known to be there speaks for each."""
    claims, sides, own = pairing.claims, pairing.sides, pairing.claims[claim]
    before, side = NONE, pairing.first_side[own.key]
    for _ in range(MOST_SIDES):
        if side == NONE or claims[sides[side].claim].side > own.side:
            added = sides.push()
            added.claim = claim
            added.is_assumed = is_assumed
            added.following = side
            if before == NONE:
                pairing.first_side[own.key] = len(sides) - 1
            else:
                sides[before].following = len(sides) - 1
            return
        speaker = claims[sides[side].claim]
        if speaker.side == own.side:
            if (is_assumed, own.module) < (sides[side].is_assumed, speaker.module):
                sides[side].claim = claim
                sides[side].is_assumed = is_assumed
            return
        before, side = side, sides[side].following


@kernel
def _oppose(pairing: Pairing, claim: int, seat: Seat) -> None:
    claims, side = pairing.claims, pairing.first_side[pairing.claims[claim].key]
    for _ in range(MOST_SIDES if pairing.is_mutual else 1):
        if side == NONE:
            return
        other = claims[pairing.sides[side].claim]
        if other.variant != claims[claim].variant:
            row = map_setdefault(pairing.pair_of, claim << 32 | other.variant, len(pairing.pairs))
            pair = pairing.pairs.push() if row == len(pairing.pairs) else pairing.pairs[row]
            is_assumed = seat.is_assumed or pairing.sides[side].is_assumed
            is_assumed &= other.module != seat.module
            if pair.links == 0 or (pair.is_assumed and not is_assumed):
                pair.claim = claim
                pair.other = pairing.sides[side].claim
                pair.link = seat.link
                pair.is_assumed = is_assumed
            pair.links += 1
        side = pairing.sides[side].following
