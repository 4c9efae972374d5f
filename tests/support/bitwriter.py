"""Writes bitstreams by hand, for inputs that no compiler would give."""

from contextlib import contextmanager

from bcsurvey.bitcode.codes import BlockId, FunctionCode, ModuleCode
from bcsurvey.bitcode.kinds import TypeKind


class BitWriter:
    def __init__(self):
        self.bits, self.width = [], 2
        self.fixed(0xDEC04342, 32)

    def fixed(self, value, width):
        self.bits += [(value >> place) & 1 for place in range(width)]

    def vbr(self, value, width):
        value %= 1 << 64
        more = 1 << (width - 1)
        while value >= more:
            self.fixed(value % more | more, width)
            value //= more
        self.fixed(value, width)

    def record(self, code, *operands):
        self.fixed(3, self.width)
        for value in (code, len(operands), *operands):
            self.vbr(value, 6)

    def abbreviation(self, *operands):
        """Each operand is a literal, or a tuple of an encoding and any width."""
        self.fixed(2, self.width)
        self.vbr(len(operands), 5)
        for operand in operands:
            self.fixed(isinstance(operand, int), 1)
            if isinstance(operand, int):
                self.vbr(operand, 8)
            else:
                self.fixed(operand[0], 3)
                for width in operand[1:]:
                    self.vbr(width, 5)

    @contextmanager
    def block(self, block):
        self.fixed(1, self.width)
        self.vbr(block, 8)
        self.vbr(4, 4)
        self.fixed(0, -len(self.bits) % 32 + 32)
        outer, start, self.width = self.width, len(self.bits), 4
        yield
        self.fixed(0, self.width)
        self.fixed(0, -len(self.bits) % 32)
        words = (len(self.bits) - start) // 32
        self.bits[start - 32 : start] = [(words >> place) & 1 for place in range(32)]
        self.width = outer

    def records(self, block, records):
        """A block of records, each a tuple or else a function that writes something."""
        with self.block(block):
            for record in records:
                record(self) if callable(record) else self.record(*record)

    def to_bytes(self):
        return int("".join(map(str, reversed(self.bits))), 2).to_bytes(
            len(self.bits) // 8, "little"
        )


VOID, I32, FUNCTION, POINTER = range(4)
_TYPES = [
    (TypeKind.VOID,),
    (TypeKind.INTEGER, 32),
    (TypeKind.FUNCTION, 0, VOID, I32),
    (TypeKind.POINTER, 0),
]
ONE_BLOCK, RETURN = (FunctionCode.DECLAREBLOCKS, 1), (FunctionCode.RET,)


def write_module(types=(), metadata=(), body=None, records=()):
    """A module with the four types above and then `types`, and with a `body`, one function."""
    writer = BitWriter()
    with writer.block(BlockId.MODULE):
        writer.record(ModuleCode.VERSION, 1)
        writer.records(BlockId.TYPE, [*_TYPES, *types])
        for record in records:
            writer.record(*record)
        if body is not None:
            writer.record(ModuleCode.FUNCTION, FUNCTION, 0, 0, 0, 0, 0, 0, 0)
        writer.records(BlockId.METADATA, metadata)
        if body is not None:
            writer.records(BlockId.FUNCTION, body)
    return writer.to_bytes()
