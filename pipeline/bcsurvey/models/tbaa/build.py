"""From a batch to its TBAA model: the one call into compiled code."""

import numpy as np
import numpy.typing as npt
import pyarrow.compute as pc

from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.strings import string_column
from bcsurvey.kernels import I32, I64, U8, Vector, entry
from bcsurvey.models.layout.ir_layout import IrLayout
from bcsurvey.models.layout.targets import BUILTINS, target_facts
from bcsurvey.models.tbaa.alias import Aliasing, count_separated_pairs
from bcsurvey.models.tbaa.attachments import TagReader, read_module
from bcsurvey.models.tbaa.figures import count_accesses, count_tags, count_types
from bcsurvey.models.tbaa.formats import Format
from bcsurvey.models.tbaa.hierarchy import classify
from bcsurvey.models.tbaa.model import Model, clear_model
from bcsurvey.models.tbaa.plans import add_plan
from bcsurvey.models.tbaa.sizes.inference import Sizer, index_builtins, infer_sizes
from bcsurvey.models.tbaa.sizes.matching import Matcher
from bcsurvey.models.tbaa.sizes.records import Records
from bcsurvey.models.tbaa.type_nodes import TypeReader

_BUILTIN_NAMES = np.frombuffer("".join(f"{name}\0" for name in BUILTINS).encode(), np.uint8)


class ModelBuilder:
    """Reuses its memory, so a model is valid only until the next one is built."""

    def __init__(self, batch: Batch) -> None:
        model, layout = Model(), IrLayout(batch=batch)
        records = Records(batch=batch, layout=layout)
        types = TypeReader(batch=batch, model=model)
        self._reader = TagReader(batch=batch, model=model, types=types)
        self._aliasing = Aliasing(model=model)
        self._sizer = Sizer(
            batch=batch,
            model=model,
            layout=layout,
            records=records,
            matcher=Matcher(model=model, records=records),
            builtin_names=Vector.of(U8, _BUILTIN_NAMES),
        )

    def build(self, salts: npt.NDArray[np.int64]) -> Model:
        """The model of what the batch now holds.

        A salt for each module keeps apart the fingerprints of `distinct` nodes, which links never
        merge.
        """
        _describe_targets(self._sizer)
        _build(self._reader, self._sizer, self._aliasing, Vector.of(I64, salts))
        return self._reader.model


@entry
def _build(reader: TagReader, sizer: Sizer, aliasing: Aliasing, salts: Vector[I64]) -> None:
    batch, model = reader.batch, reader.model
    clear_model(model)
    index_builtins(sizer)
    for module in range(len(batch.modules)):
        summary = model.summaries.push()
        count_accesses(batch, batch.modules[module], summary)  # First: it warms the cache.
        read_module(reader, module, salts[module])
        classify(model, summary, reader.verifier.chain)
        count_tags(batch, model, module)
        if summary.types_end > summary.types_begin and summary.formats != 1 << Format.SIZE_AWARE:
            infer_sizes(sizer, module)
        count_types(batch, model, summary)
        if summary.invalid_tags == 0:
            count_separated_pairs(aliasing, summary)
        for to in range(Format.STRUCT_PATH, Format.SIZE_AWARE + 1):
            add_plan(model, module, to)


def _describe_targets(sizer: Sizer) -> None:
    modules = sizer.batch.modules.array
    texts = [string_column(sizer.batch, modules[name]) for name in ("triple", "data_layout")]
    targets = pc.binary_join_element_wise(*texts, " ", null_handling="replace").dictionary_encode()
    facts = [target_facts(*text.split(" ", 1)) for text in targets.dictionary.to_pylist()]
    sizes = [size for fact in facts for size in fact.builtins]
    sizer.targets = Vector.of(I32, targets.indices.to_numpy())
    sizer.layout.alignments = Vector.of(I32, np.ravel([fact.alignments for fact in facts]))
    sizer.builtin_sizes.resize(len(sizes))
    sizer.builtin_sizes.array[["bytes", "basis"]] = sizes
