"""The structural hashes of a batch. Ask for each through `context.shared`."""

from bcsurvey.analyses.context import Context
from bcsurvey.bitcode.keep import Keep
from bcsurvey.kernels import I64, Vector
from bcsurvey.models.hashes.bodies import BodyHashes, hash_bodies
from bcsurvey.models.hashes.debug_types import DebugHashes, hash_debug_types
from bcsurvey.models.hashes.ir_types import hash_ir_types
from bcsurvey.models.hashes.shapes import Shapes
from bcsurvey.models.hashes.values import ValueHashes

BODY_KEEPS = Keep.OPERANDS | Keep.CONSTANTS | Keep.DATA | Keep.ATTRIBUTES
"""What `body_hashes` reads. The others need only what is always kept."""


def debug_hashes(context: Context) -> DebugHashes:
    hashes = DebugHashes(batch=context.batch)
    hash_debug_types(hashes)
    return hashes


def ir_type_hashes(context: Context) -> Vector[I64]:
    """One for each row of `batch.types`."""
    shapes = Shapes()
    hash_ir_types(shapes, context.batch)
    return shapes.hashes


def body_hashes(context: Context) -> BodyHashes:
    values = ValueHashes(batch=context.batch, types=context.shared(ir_type_hashes))
    hashes = BodyHashes(values=values)
    hash_bodies(hashes)
    return hashes
