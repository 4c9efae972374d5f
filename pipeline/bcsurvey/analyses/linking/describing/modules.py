"""The one entry that describes a batch."""

from bcsurvey.analyses.linking.describing.bodies import Bodies, describe_bodies
from bcsurvey.analyses.linking.describing.ir_text import sift_attribute_lists
from bcsurvey.analyses.linking.describing.layouts import Layouts, describe_layouts
from bcsurvey.analyses.linking.describing.settings import Settings, describe_settings
from bcsurvey.analyses.linking.describing.signatures import Signatures, describe_symbols
from bcsurvey.kernels import entry


@entry
def describe_modules(
    signatures: Signatures, bodies: Bodies, layouts: Layouts, settings: Settings
) -> None:
    batch = signatures.batch
    sift_attribute_lists(signatures.text)
    signatures.is_used.assign(len(batch.globals), 0)
    bodies.is_reached.assign(len(batch.blocks), 0)
    for number in range(len(batch.modules)):
        signatures.module = number
        describe_symbols(signatures, batch.modules[number])
        describe_bodies(bodies, batch.modules[number], number)
        describe_layouts(layouts, batch.modules[number], number)
        describe_settings(settings, batch.modules[number], number)
