"""The one entry that describes a batch."""

from bcsurvey.analyses.linking.describing.bodies import Bodies, describe_bodies
from bcsurvey.analyses.linking.describing.ir_text import sift_attribute_lists
from bcsurvey.analyses.linking.describing.layouts import Layouts, describe_layouts
from bcsurvey.analyses.linking.describing.settings import Settings, describe_settings
from bcsurvey.analyses.linking.describing.signatures import Signatures, describe_symbols
from bcsurvey.kernels import entry
from bcsurvey.models.prefetching import (
    prefetch_globals,
    prefetch_metadata,
    prefetch_text,
    prefetch_types,
    prefetch_values,
)


@entry
def describe_modules(
    signatures: Signatures, bodies: Bodies, layouts: Layouts, settings: Settings
) -> None:
    batch = signatures.batch
    sift_attribute_lists(signatures.text)
    bodies.is_reached.assign(len(batch.blocks), 0)
    for number in range(len(batch.modules)):
        module = batch.modules[number]
        if len(layouts.hashes.definitions):
            prefetch_metadata(batch, module)
        prefetch_text(batch, module)
        prefetch_values(batch, module)
        prefetch_types(batch, module)
        prefetch_globals(batch, module)
        signatures.module = number
        describe_symbols(signatures, module)
        describe_bodies(bodies, module, number)
        describe_layouts(layouts, module, number)
        describe_settings(settings, module, number)
