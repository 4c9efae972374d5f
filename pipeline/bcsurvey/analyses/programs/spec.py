"""Symbols, the links inferred from them, and the plan that the checks of those links write."""

import pyarrow as pa

from bcsurvey.schema import BOOL, COUNT, ID, LABEL, MODULE_ID, TEXT, Analysis, Column, Table

SYMBOLS = Table(
    "symbols",
    "global value with external linkage",
    (
        MODULE_ID,
        Column("name", TEXT, "As in the IR."),
        Column("name_hash", COUNT, "A hash of `name`, which is quicker to join.", is_required=True),
        Column("kind", LABEL, "`function`, `variable`, `alias` or `ifunc`.", is_required=True),
        Column("linkage", LABEL, "LLVM's word, such as `linkonce_odr`.", is_required=True),
        Column("defined", BOOL, "False also for `available_externally`.", is_required=True),
    ),
)

PROGRAMS = Table(
    "programs",
    "inferred link and module in it",
    (
        MODULE_ID._replace(meaning="The module; of identical ones, the one that is counted."),
        Column("program", TEXT, "The link's name, which is unique; see [linking](linking.md)."),
        Column("program_id", ID, "Its number, which is quicker to join."),
        Column("kind", LABEL, "Of the link: `program`, `library`, `loose` or `configured`."),
        Column(
            "reason",
            LABEL,
            "Why the module is in: `main`, `symbol`, `file`, `folder`, `archive`, `library`,"
            " `loose` or `configured`.",
        ),
        Column("needed_by", COUNT, "For `symbol` and `file`, the module that brought it in."),
        Column("symbol", TEXT, "For `symbol`, what that module needs of this one."),
        Column("assumed", BOOL, "Whether the symbols cannot tell that it is in."),
        Column("followed", BOOL, "False if what it needs is left out here, past the budget."),
    ),
)

CAUSES = Table(
    "link_causes",
    "module, cause of a link fault, and type or symbol",
    (
        MODULE_ID,
        Column("code", TEXT, "The code of its findings."),
        Column("severity", LABEL, "`error`, `warning` or `note`."),
        Column("cause", TEXT, "The same words in all the rows of one cause."),
        Column("subject", TEXT, "The type or symbol, demangled."),
        Column("difference", TEXT, "What differs."),
        Column("file", TEXT, "Where this module describes the subject, if that is known."),
        Column("line", COUNT, "Its line."),
        Column("functions", pa.list_(TEXT), "Those known to be at risk here, named as in the IR."),
        Column("other_module_id", COUNT, "A module that it meets, which describes it otherwise."),
        Column("other_file", TEXT, "Where that one does."),
        Column("other_line", COUNT, "Its line."),
        Column("program", TEXT, "A link in which they meet."),
        Column("assumed", BOOL, "Whether it is only assumed that they meet."),
        Column("cure", TEXT, "What to do to this module; null if it can stay as it is."),
        Column("repairable", BOOL, "Whether `fix --for link` repairs it."),
    ),
)

ANALYSIS = Analysis("programs", version=1, tables=(SYMBOLS, PROGRAMS, CAUSES), is_supporting=True)
