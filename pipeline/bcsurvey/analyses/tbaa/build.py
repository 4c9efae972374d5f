"""From a batch to its TBAA model: the one call into compiled code."""

import numpy as np
import numpy.typing as npt
import pyarrow.compute as pc

from bcsurvey.analyses.tbaa.alias import Aliasing, count_separated_pairs
from bcsurvey.analyses.tbaa.attachments import TagReader, read_module
from bcsurvey.analyses.tbaa.figures import count_accesses, count_tags, count_types, plan_conversion
from bcsurvey.analyses.tbaa.formats import Format
from bcsurvey.analyses.tbaa.hierarchy import classify
from bcsurvey.analyses.tbaa.ir_layout import IrLayout
from bcsurvey.analyses.tbaa.matching import Matcher
from bcsurvey.analyses.tbaa.model import Model, Size
from bcsurvey.analyses.tbaa.records import Records
from bcsurvey.analyses.tbaa.sizes import Sizer, index_builtins, infer_sizes
from bcsurvey.analyses.tbaa.targets import BUILTINS, target_facts
from bcsurvey.analyses.tbaa.type_nodes import TypeReader
from bcsurvey.bitcode.batch import Batch
from bcsurvey.bitcode.strings import string_column
from bcsurvey.kernels import I32, I64, U8, Vector, entry

_BUILTIN_NAMES = np.frombuffer("".join(f"{name}\0" for name in BUILTINS).encode(), np.uint8)


def build_model(batch: Batch, module_ids: npt.NDArray[np.int64]) -> Model:
    """`module_ids` keep apart the fingerprints of `distinct` nodes, which links never merge."""
    model = Model()
    reader = TagReader(batch=batch, model=model, types=TypeReader(batch=batch, model=model))
    _build(reader, _sizer(batch, model), Aliasing(model=model), Vector.of(I64, module_ids))
    return model


@entry
def _build(reader: TagReader, sizer: Sizer, aliasing: Aliasing, salts: Vector[I64]) -> None:
    batch, model = reader.batch, reader.model
    index_builtins(sizer)
    for module in range(len(batch.modules)):
        summary = read_module(reader, module, salts[module])
        count_accesses(batch, batch.modules[module], summary)
        classify(model, summary, reader.verifier.chain)
        count_tags(batch, model, summary)
        summary.may_be_upgraded &= batch.modules[module].from_text
        summary.formats |= int(summary.may_be_upgraded) << Format.SCALAR
        if summary.types_end > summary.types_begin and summary.formats != 1 << Format.SIZE_AWARE:
            infer_sizes(sizer, module)
        count_types(batch, model, summary)
        if summary.invalid_tags == 0:
            count_separated_pairs(aliasing, summary)
        for to in range(Format.STRUCT_PATH, Format.SIZE_AWARE + 1):
            plan_conversion(model, module, to)


def _sizer(batch: Batch, model: Model) -> Sizer:
    modules = batch.modules.array
    texts = [string_column(batch, modules[name]) for name in ("triple", "data_layout")]
    targets = pc.binary_join_element_wise(*texts, " ", null_handling="replace").dictionary_encode()
    facts = [target_facts(*text.split(" ", 1)) for text in targets.dictionary.to_pylist()]
    builtin_sizes: Vector[Size] = Vector(Size)
    builtin_sizes.resize(len(facts) * len(BUILTINS))
    builtin_sizes.array[["bytes", "basis"]] = [size for fact in facts for size in fact.builtins]
    alignments = Vector.of(I32, np.ravel([fact.alignments for fact in facts]))
    layout = IrLayout(batch=batch, alignments=alignments)
    records = Records(batch=batch, layout=layout)
    return Sizer(
        batch=batch,
        model=model,
        layout=layout,
        records=records,
        matcher=Matcher(model=model, records=records),
        builtin_names=Vector.of(U8, _BUILTIN_NAMES),
        builtin_sizes=builtin_sizes,
        targets=Vector.of(I32, targets.indices.to_numpy()),
    )
