"""How each module of one batch describes the things that it shares with others."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from bcsurvey.analyses.context import Context
from bcsurvey.analyses.hashes import debug_hashes
from bcsurvey.analyses.linking import spec
from bcsurvey.analyses.linking.describing.bodies import Bodies
from bcsurvey.analyses.linking.describing.dictionary import Dictionary, Strings
from bcsurvey.analyses.linking.describing.ir_text import IrText
from bcsurvey.analyses.linking.describing.layouts import Layouts, has_cxx_types
from bcsurvey.analyses.linking.describing.modules import describe_modules
from bcsurvey.analyses.linking.describing.settings import SettingKind, Settings
from bcsurvey.analyses.linking.describing.signatures import Role, Signatures
from bcsurvey.analyses.programs.scan import symbols_of
from bcsurvey.bitcode.keep import Keep
from bcsurvey.bitcode.strings import text_column
from bcsurvey.models.layout.ir_layout import ir_layout
from bcsurvey.models.places import places_of
from bcsurvey.schema import Rows, labels, nullable

KEEPS = Keep.OPERANDS | Keep.ATTRIBUTES | Keep.CONSTANTS

_ROLES = tuple(role.name.lower().replace("_", " ") for role in Role)
_SETTING_KINDS = tuple(kind.name.lower().replace("_", " ") for kind in SettingKind)
_EVIDENCE = ("debug info", "IR")


def analyse(context: Context) -> Iterator[Rows]:
    batch, files = context.batch, Strings()
    text = IrText(batch=batch, layout=context.shared(ir_layout))
    name_hashes, places = context.shared(symbols_of).name_hashes, context.shared(places_of)
    signatures = Signatures(
        batch=batch, name_hashes=name_hashes, places=places, text=text, files=files
    )
    layouts = Layouts(batch=batch, text=text, files=files)
    if has_cxx_types(batch):
        layouts.hashes = context.shared(debug_hashes)
    bodies, settings = (
        Bodies(batch=batch, name_hashes=name_hashes, places=places),
        Settings(batch=batch),
    )
    describe_modules(signatures, bodies, layouts, settings)
    yield _signatures(context, signatures)
    yield _bodies(context, bodies.rows.array)
    yield _layouts(context, layouts)
    yield _settings(context, settings)


def _signatures(context: Context, found: Signatures) -> Rows:
    rows, uses, texts = found.rows.array, found.uses.array, found.text.signatures
    offsets = np.append(0, rows["users"].cumsum()).astype(np.int32)
    users = np.empty(len(uses), np.int32)
    users[offsets.take(uses["signature"]) + uses["rank"]] = uses["user"]
    return spec.SIGNATURES.rows(
        module_id=context.module_ids.take(rows["module"]),
        name_hash=rows["name_hash"],
        role=labels(rows["role"], _ROLES),
        signature=_texts(texts, rows["signature"]),
        signature_hash=texts.hashes.array.take(rows["signature"]),
        file=_texts(found.files.dictionary, rows["file"]),
        line=nullable(rows["line"]),
        users=pa.ListArray.from_arrays(offsets, _texts(found.user_names.dictionary, users)),
        has_subprogram=rows["has_subprogram"],
        lacks_location=rows["lacks_location"],
    )


def _bodies(context: Context, rows: npt.NDArray[Any]) -> Rows:
    return spec.INLINE_FUNCTIONS.rows(
        module_id=context.module_ids.take(rows["module"]),
        place_hash=nullable(rows["place_hash"]),
        optnone=rows["is_optnone"],
        has_branches=rows["has_branches"],
        **{name: rows[name] for name in ("name_hash", "outline_hash", "constants_hash")},
    )


def _layouts(context: Context, found: Layouts) -> Rows:
    rows = found.rows.array
    return spec.LAYOUTS.rows(
        module_id=context.module_ids.take(rows["module"]),
        evidence=labels(rows["evidence"], _EVIDENCE),
        name=_texts(found.names, rows["name"]),
        name_hash=rows["name_hash"],
        layout=_texts(found.layouts, rows["layout"]),
        layout_hash=rows["layout_hash"],
        file=_texts(found.files.dictionary, rows["file"]),
        line=nullable(rows["line"]),
    )


def _settings(context: Context, found: Settings) -> Rows:
    rows = found.rows.array
    return spec.SETTINGS.rows(
        module_id=context.module_ids.take(rows["module"]),
        kind=labels(rows["kind"], _SETTING_KINDS),
        name=_texts(found.texts, rows["name"]),
        behavior=nullable(rows["behavior"]),
        value=_texts(found.texts, rows["value"]),
    )


def _texts(dictionary: Dictionary, ids: npt.NDArray[Any]) -> pa.Array:
    values = text_column(dictionary.texts) if len(dictionary.hashes) else pa.array([], pa.string())
    return pa.DictionaryArray.from_arrays(nullable(ids), values, safe=False)
