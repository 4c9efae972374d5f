"""What a stored run says of one type: its assembly, or why it has none. This loads no kernel."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from bcsurvey.analyses.spirv import spec
from bcsurvey.analyses.spirv.problems import Problem
from bcsurvey.analyses.spirv.stored.assembly import definition, module_text, unpack
from bcsurvey.schema import Table

UNUSED = "No function body or variable uses a value of this type, so it is not lowered."

_MOST_NAMES = 10
_PROBLEMS = {problem.label: problem for problem in Problem}
_VERDICTS = {
    "valid": "valid",
    "changed": "valid, but changed",
    "extension": "valid only with an extension that is not enabled",
    "invalid": "invalid, so it has no assembly",
    "fails": "llc fails, so it has no assembly",
    None: "not known, so it has no assembly",
}


@dataclass(frozen=True)
class Explanation:
    lines: list[str]
    assembly: str | None  # A whole module, for `spirv-as`.


class StoredModule:
    """The SPIR-V rows of one module."""

    def __init__(self, run_tables: Callable[[str], pl.LazyFrame], module_id: int) -> None:
        def rows(table: Table) -> list[dict[str, Any]]:
            return run_tables(table.name).filter(module_id=module_id).collect().to_dicts()

        (module,) = rows(spec.SPIRV_MODULES)
        self.environment: str = module["environment"]
        self.types = {row["type_id"]: row for row in rows(spec.SPIRV_TYPES)}
        self._users = rows(spec.SPIRV_USERS)
        (instructions,) = rows(spec.SPIRV_INSTRUCTIONS)
        self._instructions = unpack(instructions["packed"])

    def assembly(self, type_id: int) -> str | None:
        """None unless the type has valid SPIR-V, with an extension if need be."""
        row = self.types[type_id]
        if row["outcome"] not in ("valid", "changed", "extension"):
            return None
        # Structs that merge lend the instruction one name, and the type asked for comes first.
        names = {
            each["result_id"]: each["name"] for each in (*self.types.values(), row) if each["name"]
        }
        instructions = definition(self._instructions, row["result_id"])
        return module_text(instructions, self.environment, names)

    def users(self, type_id: int) -> list[str]:
        """The functions and variables that use the type, or a type that holds it."""
        holders = defaultdict(list)
        for row in self.types.values():
            for part in row["parts"]:
                holders[part].append(row["type_id"])
        reached, pending = {type_id}, [type_id]
        while pending:
            unseen = set(holders[pending.pop()]) - reached
            reached |= unseen
            pending += unseen
        users = [user for user in self._users if not reached.isdisjoint(user["type_ids"])]
        return sorted(user["name"] or "(unnamed)" for user in users)


def explain_type(
    run_tables: Callable[[str], pl.LazyFrame], module_id: int, type_id: int
) -> Explanation:
    module = StoredModule(run_tables, module_id)
    if type_id not in module.types:
        return Explanation([UNUSED], None)
    return Explanation([*_lines(module, type_id), spec.SCOPE], module.assembly(type_id))


def _lines(module: StoredModule, type_id: int) -> Iterator[str]:
    row = module.types[type_id]
    became = "" if module.assembly(type_id) is None else f"; it is %{row['result_id']} below"
    yield f"Outcome for {module.environment}: {_VERDICTS[row['outcome']]}{became}."
    if row["problem"]:
        yield f"To blame: {_path(module, row)}"
        yield _PROBLEMS[row["problem"]].advice
    for heading in ("capabilities", "extensions"):
        if row[heading]:
            yield f"{heading.title()}: {_some(row[heading].split())}"
    if row["depends_on_stage"]:
        yield "It depends on the stage: its constants are G_CONSTANT before instruction selection."
    if row["result_id"] is not None:
        kin = [each for each in module.types.values() if each["match_class"] == row["match_class"]]
        merged = [each for each in kin if each["result_id"] == row["result_id"] and each is not row]
        matching = [each for each in kin if each["result_id"] != row["result_id"]]
        for heading, others in (("Same SPIR-V type as", merged), ("Matches logically", matching)):
            if others:
                yield f"{heading}: {_some([other['text'] for other in others])}"
    yield f"Used by: {_some(module.users(type_id))}"


def _path(module: StoredModule, row: dict[str, Any]) -> str:
    """Such as `%outer, part 1: %packet, part 1: [0 x i8]`."""
    culprit, text = module.types[row["culprit_id"]], ""
    for position in filter(None, row["path"].split(".")):
        if row["blamed_id"] is None:
            break
        text += f"{row['text']}, part {position}: "
        row = module.types[row["blamed_id"]]
    return text + ("" if row is culprit else "... ") + str(culprit["text"])


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
