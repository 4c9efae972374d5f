"""Every analysis. None needs another's results for a batch. Importing this loads no kernel."""

from bcsurvey.analyses.census import spec as census
from bcsurvey.analyses.cost import spec as cost
from bcsurvey.analyses.mlir import spec as mlir
from bcsurvey.analyses.recursion import spec as recursion
from bcsurvey.analyses.shared import COSTS, FINDINGS
from bcsurvey.analyses.spirv import spec as spirv
from bcsurvey.analyses.tbaa import spec as tbaa
from bcsurvey.analyses.walk import spec as walk

ANALYSES = (
    census.ANALYSIS,
    recursion.ANALYSIS,
    walk.ANALYSIS,
    tbaa.ANALYSIS,
    mlir.ANALYSIS,
    spirv.ANALYSIS,
    cost.ANALYSIS,
)

_OWN_TABLES = [table for analysis in ANALYSES for table in analysis.tables]
TABLES = {table.name: table for table in (*_OWN_TABLES, FINDINGS, COSTS)}
FINDING_CODES = {kind.code: kind for analysis in ANALYSES for kind in analysis.findings}
