"""Makes a lowerer for the configured target. No kernel imports this, or through it the settings."""

from bcsurvey.analyses.spirv.lowering.pool import Pool
from bcsurvey.analyses.spirv.lowering.state import Lowerer, Target
from bcsurvey.analyses.spirv.spec import SpirvSettings
from bcsurvey.analyses.spirv.vocabulary import AVAILABLE, AccessQualifier, Stage, needs_named
from bcsurvey.bitcode.batch import Batch
from bcsurvey.graph.walk import Walker


def new_lowerer(
    batch: Batch, settings: SpirvSettings, pool: Pool, *, stage: Stage, access: AccessQualifier
) -> Lowerer:
    available = AVAILABLE[settings.environment]
    target = Target(
        is_shader=settings.environment == "vulkan",
        available=available,
        enabled=needs_named(settings.extensions) & available,
    )
    walker = Walker(graph=batch.type_graph)
    return Lowerer(batch=batch, target=target, pool=pool, stage=stage, access=access, walker=walker)
