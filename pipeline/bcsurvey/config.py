"""The configuration: one TOML file, each section of which is declared beside what it controls."""

import json
import os
import re
from pathlib import Path
from typing import Any

import msgspec
import msgspec.inspect

from bcsurvey.analyses.cost.spec import CostSettings
from bcsurvey.analyses.mlir.spec import MlirSettings
from bcsurvey.analyses.spirv.spec import SpirvSettings
from bcsurvey.analyses.tbaa.spec import TbaaSettings
from bcsurvey.analyses.walk.spec import WalkSettings
from bcsurvey.errors import SurveyError
from bcsurvey.execution.settings import ExecutionSettings
from bcsurvey.gate.settings import CheckSettings
from bcsurvey.reports.settings import ReportSettings
from bcsurvey.settings import Section
from bcsurvey.sources.limits import Limits


class Config(Section, frozen=True):
    limits: Limits = Limits()
    walk: WalkSettings = WalkSettings()
    mlir: MlirSettings = MlirSettings()
    tbaa: TbaaSettings = TbaaSettings()
    spirv: SpirvSettings = SpirvSettings()
    cost: CostSettings = CostSettings()
    execution: ExecutionSettings = ExecutionSettings()
    report: ReportSettings = ReportSettings()
    check: CheckSettings = CheckSettings()


ConfigSource = Config | str | os.PathLike[str] | None


def load_config(source: ConfigSource) -> Config:
    """The configuration in a TOML file; the defaults for None."""
    if source is None or isinstance(source, Config):
        return source or Config()
    try:
        # json's rule for telling UTF-8, -16 and -32 apart serves any text that starts in ASCII.
        content = Path(source).read_bytes()
        return msgspec.toml.decode(content.decode(json.detect_encoding(content)), type=Config)
    except OSError as error:
        raise SurveyError(f"{os.fspath(source)}: {error.strerror}") from error
    except (UnicodeError, msgspec.DecodeError) as error:
        raise SurveyError(f"{os.fspath(source)}: {error}{_choices(str(error))}") from error


def _choices(message: str) -> str:
    """What is allowed where msgspec met an unknown key or value."""
    if not message.startswith(("Object contains unknown field", "Invalid enum value")):
        return ""
    place = re.search(r" - at `\$([\w.\[\]]*)`$", message)
    kind: Any = msgspec.inspect.type_info(Config)
    for step in re.findall(r"\.\w+|\[", place[1] if place else ""):
        kind = kind.item_type if step == "[" else _fields(kind)[step[1:]]
    return f". The choices are {', '.join(getattr(kind, 'values', None) or _fields(kind))}."


def _fields(section: msgspec.inspect.StructType) -> dict[str, msgspec.inspect.Type]:
    return {field.encode_name: field.type for field in section.fields}
