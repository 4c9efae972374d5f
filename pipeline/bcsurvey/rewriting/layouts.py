"""How far the reader's layouts can be trusted to show every reference."""

import numpy as np

from bcsurvey.bitcode.kinds import Kind
from bcsurvey.bitcode.layouts import LAYOUTS

_ENDS_IN_NUMBERS = (Kind.ENUMERATOR, Kind.FIXED_POINT_TYPE)  # The words of wide integers.
_ANY_LENGTH = 1 << 31

KNOWN_OPERANDS = np.array(
    [
        _ANY_LENGTH
        if layout.fields.endswith("...") or layout.kind in _ENDS_IN_NUMBERS
        else len(layout.operands)
        for layout in LAYOUTS
    ]
)
