"""The hashes of a batch's debug types. Ask for them through `context.shared`."""

from bcsurvey.analyses.context import Context
from bcsurvey.models.hashes.debug_types import DebugHashes, hash_debug_types


def debug_hashes(context: Context) -> DebugHashes:
    hashes = DebugHashes(batch=context.batch)
    hash_debug_types(hashes)
    return hashes
