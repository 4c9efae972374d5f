"""Takes rows from earlier batches, for the modules that they have analysed already.

A module is known by its content, so it may have moved since.
"""

import functools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec
import pyarrow as pa
import xxhash

from bcsurvey.analyses.census.spec import FAILURES, MODULES, SKIPPED
from bcsurvey.analyses.registry import BY_NAME, TABLES
from bcsurvey.analyses.shared import COSTS, FINDINGS
from bcsurvey.execution.batches import Earlier, stamp_of
from bcsurvey.execution.faults import may_pass
from bcsurvey.execution.index import Index
from bcsurvey.execution.job import Job
from bcsurvey.execution.relabelling import Move, Relabeller
from bcsurvey.processes.server import renew_deadline
from bcsurvey.sources.items import ModuleBytes
from bcsurvey.sources.units import Unit
from bcsurvey.store.layout import part_path
from bcsurvey.store.parquet import read_row_groups
from bcsurvey.store.parts import Parts
from bcsurvey.store.receipts import Receipt, UnitRecord, read_receipt

# Borrowing reads much of a batch, however little is taken. Past a few, one must have much to give.
_FREE_LENDERS = 4
_LEAST_LOAN_BYTES = 2 << 20


def identity_of(module: ModuleBytes) -> str:
    """A hash of all that its rows depend on."""
    labels = module.language, module.package, module.from_text, module.dropped_debug_info
    return xxhash.xxh3_128_hexdigest(msgspec.msgpack.encode((module.content_hash, labels)))


@dataclass
class _Lender:
    earlier: Earlier
    receipt: Receipt
    moves: list[Move] = field(default_factory=list)

    @functools.cached_property
    def ids(self) -> dict[str, int]:
        """Of its modules, by identity."""
        return {key: id_ for each in self.receipt.entries for key, id_ in each.identified()}

    @functools.cached_property
    def identities(self) -> dict[int, str]:
        return {id_: key for each in self.receipt.entries for key, id_ in each.identified()}

    @property
    def is_whole(self) -> bool:
        """Whether each of its modules is taken once, under the id that it has."""
        is_in_place = all(move.old_id == move.new_id for move in self.moves)
        return is_in_place and len(self.moves) == len(self.identities)


class Loans:
    """What one batch borrows."""

    def __init__(self, job: Job, index: Index) -> None:
        self.reused_modules = 0  # Those that needed no analysis.
        self._job = job
        self._index = index
        self._lenders: dict[Earlier, _Lender] = {}
        self._found: dict[str, _Lender] = {}  # By identity.

    def keep_unchanged(
        self, earlier: Earlier | None, units: Mapping[int, Unit]
    ) -> list[UnitRecord]:
        """The records of those units that need not even be read. Their rows are borrowed."""
        lender = earlier and self._lender(earlier)
        if not (lender and lender.receipt.analyses >= self._job.names):
            return []
        kept = [
            msgspec.structs.replace(record, origin=unit.origin)
            for record in lender.receipt.entries
            if (unit := units.get(record.place)) and _is_unchanged(unit, record)
        ]
        lender.moves += [Move(id_, id_) for record in kept for id_ in record.modules]
        self.reused_modules += len(lender.moves)
        return kept

    def find(self, sizes: Mapping[str, int]) -> None:
        """Looks for lenders of some modules, whose sizes are given by identity."""
        self._found = {
            identity: lender
            for lender in self._lenders.values()
            for identity in sizes.keys() & lender.ids.keys()
        }
        wanted = [identity for identity in sizes if identity not in self._found]
        offers = defaultdict(list)
        for identity, earlier in self._index.look_up(wanted):
            offers[earlier].append(identity)
        amounts = {earlier: sum(sizes[each] for each in offers[earlier]) for earlier in offers}
        for earlier in sorted(offers, key=lambda each: -amounts[each]):
            if len(self._lenders) >= _FREE_LENDERS and amounts[earlier] < _LEAST_LOAN_BYTES:
                break
            if lender := self._lender(earlier):
                self._found |= dict.fromkeys(lender.ids.keys() & offers[earlier], lender)

    def analyses_of(self, identity: str) -> frozenset[str]:
        """Those whose rows can be borrowed for a module of the latest `find`."""
        return self._found[identity].receipt.analyses if identity in self._found else frozenset()

    def borrow(self, identity: str, module: ModuleBytes) -> None:
        if lender := self._found.get(identity):
            move = Move.of(lender.ids[identity], module)
            if lender.identities.get(move.new_id) == identity:  # Its own rows, and not a twin's.
                move = move._replace(old_id=move.new_id)
            lender.moves.append(move)
            self.reused_modules += lender.receipt.analyses >= self._job.names

    def copy_rows(self, parts: Parts) -> None:
        lenders = [lender for lender in self._lenders.values() if lender.moves]
        for lender in lenders:
            self._copy_from(lender, parts, can_copy_files=len(lenders) == 1 and lender.is_whole)

    def _copy_from(self, lender: _Lender, parts: Parts, *, can_copy_files: bool) -> None:
        job, receipt = self._job, lender.receipt
        storage, relabel = lender.earlier.storage(job), Relabeller(lender.moves)
        for table in (receipt.parts.keys() & job.tables) - {FAILURES.name, SKIPPED.name}:
            renew_deadline()
            path = part_path(table, receipt.batch)
            is_shared = table in (FINDINGS.name, COSTS.name)
            unwanted = receipt.analyses - job.names if is_shared else frozenset()
            if can_copy_files and not (unwanted or table in parts or table == MODULES.name):
                parts.copy(table, storage, path)
                continue
            with storage.open(path) as file:
                for rows in read_row_groups(file, TABLES[table].schema):
                    for piece in relabel(table, _without(unwanted, table, rows)):
                        parts.write(table, piece)

    def _lender(self, earlier: Earlier) -> _Lender | None:
        if earlier not in self._lenders:
            if not (receipt := read_receipt(earlier.storage(self._job), earlier.batch)):
                return None
            self._lenders[earlier] = _Lender(earlier, receipt)
        return self._lenders[earlier]


def _is_unchanged(unit: Unit, record: UnitRecord) -> bool:
    is_trusted = not (may_pass(record.failures) or record.is_thin_archive)
    return is_trusted and stamp_of(unit) == record.stamp


def _without(analyses: frozenset[str], table: str, rows: pa.Table) -> pa.Table:
    """Findings or costs, less those of some analyses. A migration is named after its analysis."""
    if not (analyses and len(rows)):
        return rows
    if table == COSTS.name:
        owners = (name.partition("-")[0] for name in rows["migration"].to_pylist())
        return rows.filter([owner not in analyses for owner in owners])
    codes = {kind.code for name in analyses for kind in BY_NAME[name].findings}
    return rows.filter([code not in codes for code in rows["code"].to_pylist()])
