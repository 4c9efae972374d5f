"""The configuration: one TOML file, with a section for each analysis that has settings."""

import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import msgspec.inspect

from bcsurvey.analyses.registry import ANALYSES
from bcsurvey.errors import SurveyError
from bcsurvey.settings import Settings
from bcsurvey.settings.check import CheckSettings
from bcsurvey.settings.execution import ExecutionSettings
from bcsurvey.settings.report import ReportSettings
from bcsurvey.sources.limits import Limits


class _Common(Settings, frozen=True):
    limits: Limits = Limits()
    execution: ExecutionSettings = ExecutionSettings()
    report: ReportSettings = ReportSettings()
    check: CheckSettings = CheckSettings()


if TYPE_CHECKING:

    class Config(_Common, frozen=True):
        def __getattr__(self, analysis: str) -> Any: ...

else:
    Config = msgspec.defstruct(
        "Config",
        [(a.name.replace("-", "_"), a.settings, a.settings()) for a in ANALYSES if a.settings],
        bases=(_Common,),
        module=__name__,
        namespace={"__doc__": "Every setting. Each section of the TOML file is an attribute."},
    )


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
