"""Reads the definition of an abbreviation."""

from bcsurvey.bitcode.bits import CONTINUATIONS, WIDEST_FIELD, read_fixed, read_vbr
from bcsurvey.bitcode.cursor import Cursor, Encoding, Operand, check_inside, move_to
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.kernels import NONE, cold, inlined


@cold
def define_abbreviation(cursor: Cursor) -> None:
    count, position = read_vbr(cursor.data, cursor.position, 5)
    if count <= 0:
        raise DamagedBitcodeError("an abbreviation without operands")
    operands, first = cursor.operands, len(cursor.operands)
    tail, scalars, is_malformed = int(Encoding.LITERAL), count - 1, False
    for index in range(count):
        check_inside(position, cursor.end)
        how = operands.push()
        position = _define_operand(cursor, how, position)
        if how.encoding in (Encoding.ARRAY, Encoding.BLOB):
            is_last = index == count - (2 if how.encoding == Encoding.ARRAY else 1)
            is_malformed |= not is_last or tail != 0 or index == 0
            tail, scalars = how.encoding, index - 1
            operands.drop()
        else:
            is_malformed |= how.encoding == Encoding.MALFORMED
            is_malformed |= how.encoding == Encoding.LITERAL and tail != 0
    move_to(cursor, position)
    abbreviation = cursor.visible.push()
    if is_malformed:
        abbreviation.tail = Encoding.MALFORMED
        return
    abbreviation.first, abbreviation.scalars, abbreviation.tail = first, scalars, tail
    code = operands[first]
    is_literal = code.encoding == Encoding.LITERAL and 0 <= code.literal < 1 << 31
    abbreviation.code = code.literal if is_literal else NONE


@inlined
def _define_operand(cursor: Cursor, how: Operand, position: int) -> int:
    """Gives the position after it."""
    is_literal, position = read_fixed(cursor.data, position, 1)
    if is_literal:
        how.literal, position = read_vbr(cursor.data, position, 8)
        return position
    encoding, position = read_fixed(cursor.data, position, 3)
    width = 6  # That of CHAR6.
    if not Encoding.FIXED <= encoding <= Encoding.BLOB:
        raise DamagedBitcodeError("an abbreviation with an unknown encoding")
    if encoding in (Encoding.FIXED, Encoding.VBR):
        width, position = read_vbr(cursor.data, position, 5)
        if not 0 <= width <= WIDEST_FIELD:
            raise DamagedBitcodeError("an abbreviation with an impossible width")
        if width == 0:  # A literal 0.
            return position
    how.encoding = Encoding.MALFORMED if encoding == Encoding.VBR and width == 1 else encoding
    how.width = width
    how.continuations = CONTINUATIONS[width] if encoding == Encoding.VBR else 0
    return position
