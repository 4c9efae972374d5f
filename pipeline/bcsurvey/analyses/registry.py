"""Every analysis, in the order of their corpus-wide steps. Importing this loads no kernel."""

import importlib.util
from collections.abc import Iterable
from types import ModuleType

from bcsurvey.analyses.shared import COSTS, FINDINGS
from bcsurvey.errors import SurveyError
from bcsurvey.schema import Analysis
from bcsurvey.settings import nearest

_FOLDERS = (
    "census",
    "graphs",
    "soundness",
    "recursion",
    "walk",
    "programs",
    "tbaa",
    "tbaa_conflicts",
    "linking",
    "mlir",
    "spirv",
    "code",
    "debug_size",
    "cost",
)

ANALYSES: tuple[Analysis, ...] = tuple(
    importlib.import_module(f"bcsurvey.analyses.{folder}.spec").ANALYSIS for folder in _FOLDERS
)
BY_NAME = {analysis.name: analysis for analysis in ANALYSES}
CHOICES = tuple(analysis.name for analysis in ANALYSES if not analysis.is_supporting)
"""What `--only` takes."""

_OWN_TABLES = [table for analysis in ANALYSES for table in analysis.tables]
TABLES = {table.name: table for table in (*_OWN_TABLES, FINDINGS, COSTS)}
FINDING_CODES = {kind.code: kind for analysis in ANALYSES for kind in analysis.findings}
ANALYSIS_OF = {kind.code: analysis.name for analysis in ANALYSES for kind in analysis.findings}


def chosen(only: str | Iterable[str] | None) -> tuple[Analysis, ...]:
    """The analyses named, the census and all that they need. None stands for every one."""
    if only is None:
        return ANALYSES
    names = [name.strip() for name in (only.split(",") if isinstance(only, str) else only)]
    for name in names or [""]:
        if name not in CHOICES:
            raise SurveyError(
                f"there is no analysis `{name}`{nearest(name, CHOICES)}. "
                f"The choices are {', '.join(CHOICES)}."
            )
    names.append("census")
    for name in names:  # The list grows as it is read.
        names += [needed for needed in BY_NAME[name].needs if needed not in names]
    return tuple(analysis for analysis in ANALYSES if analysis.name in names)


def is_about_links(code: str) -> bool:
    """Whether a finding depends on the other modules of its link."""
    return code in ANALYSIS_OF and "programs" in BY_NAME[ANALYSIS_OF[code]].needs


def part_of(analysis: Analysis, part: str) -> ModuleType | None:
    """The file `part.py` of an analysis's folder, if it has one."""
    name = f"bcsurvey.analyses.{analysis.name.replace('-', '_')}.{part}"
    return importlib.import_module(name) if importlib.util.find_spec(name) else None
