"""Reads the definition of an abbreviation."""

from bcsurvey.bitcode.bits import WIDEST_FIELD, read_fixed, read_vbr
from bcsurvey.bitcode.cursor import Cursor, Encoding, check_inside
from bcsurvey.bitcode.errors import DamagedBitcodeError
from bcsurvey.kernels import NONE, kernel


@kernel
def define_abbreviation(cursor: Cursor) -> None:
    count, cursor.position = read_vbr(cursor.data, cursor.position, 5)
    if count <= 0:
        raise DamagedBitcodeError("an abbreviation without operands")
    abbreviation = cursor.visible.push()
    abbreviation.first = len(cursor.operands)
    is_malformed = False
    for remaining in range(count - 1, -1, -1):
        encoding = _define_operand(cursor)
        if encoding in (Encoding.ARRAY, Encoding.BLOB):
            cursor.operands.drop()
            is_last = remaining == (1 if encoding == Encoding.ARRAY else 0)
            is_code = len(cursor.operands) == abbreviation.first
            is_malformed |= not is_last or abbreviation.tail != 0 or is_code
            abbreviation.tail = encoding
            abbreviation.scalars = len(cursor.operands) - abbreviation.first - 1
        else:
            is_malformed |= encoding == Encoding.MALFORMED
            is_malformed |= encoding == Encoding.LITERAL and abbreviation.tail != 0
    if is_malformed:
        abbreviation.tail, abbreviation.scalars = Encoding.MALFORMED, 0
        return
    if not abbreviation.tail:
        abbreviation.scalars = count - 1
    code = cursor.operands[abbreviation.first]
    is_literal = code.encoding == Encoding.LITERAL and 0 <= code.value < 1 << 31
    abbreviation.code = code.value if is_literal else NONE


@kernel
def _define_operand(cursor: Cursor) -> int:
    check_inside(cursor.position, cursor.end)
    how = cursor.operands.push()
    is_literal, cursor.position = read_fixed(cursor.data, cursor.position, 1)
    if is_literal:
        how.value, cursor.position = read_vbr(cursor.data, cursor.position, 8)
        return Encoding.LITERAL
    how.encoding, cursor.position = read_fixed(cursor.data, cursor.position, 3)
    if not Encoding.FIXED <= how.encoding <= Encoding.BLOB:
        raise DamagedBitcodeError("an abbreviation with an unknown encoding")
    if how.encoding == Encoding.CHAR6:
        how.value = 6
    elif how.encoding in (Encoding.FIXED, Encoding.VBR):
        how.value, cursor.position = read_vbr(cursor.data, cursor.position, 5)
        if not 0 <= how.value <= WIDEST_FIELD:
            raise DamagedBitcodeError("an abbreviation with an impossible width")
        if how.value == 0:
            how.encoding = Encoding.LITERAL
        elif how.encoding == Encoding.VBR and how.value == 1:
            how.encoding = Encoding.MALFORMED
        elif how.encoding == Encoding.VBR and how.value == 6:
            how.encoding = Encoding.VBR6
    return how.encoding
