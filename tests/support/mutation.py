"""Seeded mutation of bitcode and containers.

Flipping bits mostly gives bitcode that the reader refuses. Rewriting whole records keeps the stream
sound, so that the analyses meet wrong kinds, cycles and missing operands.
"""

import struct
from typing import NamedTuple

_END_BLOCK, _ENTER_SUBBLOCK, _DEFINE_ABBREV, _UNABBREV_RECORD = range(4)
_LITERAL, _FIXED, _VBR, _ARRAY, _CHAR6, _BLOB = range(6)
_CHAR6_ALPHABET = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._"
_BLOCKINFO, _SETBID = 0, 1
_MODULE, _CONSTANTS, _FUNCTION, _METADATA, _ATTACHMENTS, _TYPES = 8, 11, 12, 15, 16, 17
_BLOCK_WEIGHTS = {_MODULE: 2, _CONSTANTS: 3, _FUNCTION: 3, _METADATA: 8, _ATTACHMENTS: 4, _TYPES: 6}
_EDGE_VALUES = [
    (1 << bits) + step for bits in (7, 8, 16, 23, 31, 32, 62, 63) for step in (-1, 0, 1)
]
_EDGE_VALUES += [0, 1, 2, (1 << 64) - 2, (1 << 64) - 1]


class Encoded(NamedTuple):
    """A record or an abbreviation, as it is encoded."""

    bits: int
    width: int
    record: tuple[int, ...] = ()  # The code, then the operands.
    blob: bytes | None = None


class Block:
    def __init__(self, block_id, width, parent):
        self.id, self.width, self.parent = block_id, width, parent
        self.entries = []  # Records, abbreviations and blocks.
        self.body = b""


class Seed:
    """Sound bare bitcode, parsed once so that it can be mutated often."""

    def __init__(self, data):
        self.data = data
        self._position = 32
        self._blockinfo = {}
        self._blocks = []
        self._top = Block(None, 2, None)
        while self._position < 8 * len(data):
            assert self._fixed(2) == _ENTER_SUBBLOCK
            self._top.entries.append(self._block(self._top))
        self._weights = [
            _BLOCK_WEIGHTS.get(b.id, 0.2) * len(b.entries) ** 0.5 for b in self._blocks
        ]

    def mutated(self, chance):
        edited = {}
        for block in chance.choices(self._blocks, self._weights, k=chance.choice((1, 1, 1, 2, 4))):
            entries = edited.setdefault(block, list(block.entries))
            for _ in range(chance.choice((1, 1, 1, 2, 3, 8))):
                _edit(entries, block.width, chance)
            while block := block.parent:
                edited.setdefault(block, list(block.entries))
        return self.data[:4] + _encoded(edited[self._top], edited)

    def _block(self, parent):
        block = Block(self._vbr(8), self._vbr(4), parent)
        self._position += -self._position % 32 + 32
        body_start = self._position // 8
        abbreviations = defined = list(self._blockinfo.get(block.id, []))
        while True:
            start, record, blob = self._position, (), None
            kind = self._fixed(block.width)
            if kind == _ENTER_SUBBLOCK:
                block.entries.append(self._block(block))
                continue
            if kind == _DEFINE_ABBREV:
                defined.append([self._encoding() for _ in range(self._vbr(5))])
            elif kind == _UNABBREV_RECORD:
                record = (self._vbr(6), *(self._vbr(6) for _ in range(self._vbr(6))))
                if (block.id, record[0]) == (_BLOCKINFO, _SETBID):
                    defined = self._blockinfo.setdefault(record[1], [])
            elif kind != _END_BLOCK:
                record = tuple(self._operands(abbreviations[kind - 4]))
            width = self._position - start
            if kind > _UNABBREV_RECORD and abbreviations[kind - 4][-1][0] == _BLOB:
                first = (self._position + 31) // 32 * 4
                blob = self.data[first : first + (record[-1] + 3) // 4 * 4]
                self._position = 8 * (first + len(blob))
            block.entries.append(Encoded(self._bits(start, width), width, record, blob))
            if kind == _END_BLOCK:
                self._position += -self._position % 32
                block.body = self.data[body_start : self._position // 8]
                self._blocks.append(block)
                return block

    def _encoding(self):
        if self._fixed(1):
            return _LITERAL, self._vbr(8)
        kind = self._fixed(3)
        return kind, self._vbr(5) if kind in (_FIXED, _VBR) else 0

    def _operands(self, abbreviation):
        for kind, value in abbreviation:
            if kind == _ARRAY:
                yield from [self._scalar(*abbreviation[-1]) for _ in range(self._vbr(6))]
                return
            yield self._vbr(6) if kind == _BLOB else self._scalar(kind, value)

    def _scalar(self, kind, value):
        if kind == _CHAR6:
            return _CHAR6_ALPHABET[self._fixed(6)]
        if kind == _LITERAL or value == 0:
            return value
        return self._fixed(value) if kind == _FIXED else self._vbr(value)

    def _vbr(self, width):
        chunk, more = self._fixed(width), 1 << width - 1
        return chunk if chunk < more else chunk - more + self._vbr(width) * more

    def _fixed(self, width):
        self._position += width
        return self._bits(self._position - width, width)

    def _bits(self, start, width):
        window = self.data[start // 8 : (start + width) // 8 + 1]
        return int.from_bytes(window, "little") >> start % 8 & (1 << width) - 1


def mutated_bytes(data, chance):
    """Headers and tables lie at the ends of most files, so most changes go there."""
    data = bytearray(data)
    for _ in range(chance.choice((1, 1, 2, 4))):
        near = int(chance.expovariate(1 / chance.choice((40, 400))))
        at = chance.choice((near, -1 - near, chance.getrandbits(30))) % (len(data) or 1)
        match chance.randrange(8):
            case 0 | 1:
                data[at : at + 1] = chance.randbytes(1)
            case 2 if data:
                data[at] ^= 1 << chance.randrange(8)
            case 3 | 4:
                size, order = chance.choice((2, 4, 8)), chance.choice(("little", "big"))
                value = chance.choice((*_EDGE_VALUES, len(data), len(data) - at)) % 256**size
                data[at - at % size : at - at % size + size] = value.to_bytes(size, order)
            case 5:
                text = chance.choice((b"0", b"7777777777", b"99", b"-1", b" ", b"/", b"#1/", b"\0"))
                data[at : at + len(text)] = text
            case 6:
                start = chance.randrange(len(data) + 1)
                data[at : at + chance.randrange(64)] = data[start : start + chance.randrange(600)]
            case _:
                del data[at:]
    return bytes(data)


def _edit(entries, width, chance):
    def pick():
        index = chance.randrange(len(entries))
        return index if isinstance(entries[index], Encoded) and entries[index].record else None

    index, other = pick(), pick()
    if index is None:
        return
    entry = entries[index]
    donor = entry if other is None else entries[other]
    if entry.blob:
        blob = mutated_bytes(entry.blob, chance)[: len(entry.blob)].ljust(len(entry.blob), b"\xff")
        entries[index] = entry._replace(blob=blob)
        return
    record = list(entry.record)
    at = chance.randrange(len(record)) or len(record) - 1
    match chance.randrange(20):
        case 0:
            del entries[index]
            return
        case 1:
            entries.insert(index, donor)
            return
        case 2:
            entries[index] = donor
            return
        case 3:
            record[0] = chance.choice((donor.record[0], chance.randrange(70)))
        case 4:
            del record[max(at, 1) :]
        case 5:
            record += record[at:] * chance.choice((1, 1, 30))
        case 6 | 7:
            record[at] = chance.choice(_EDGE_VALUES)
        case 8 | 9:
            record[at] = 0
        case 10 | 11 | 12:
            record[at] = (record[at] + chance.choice((-2, -1, 1, 2))) % (1 << 64)
        case 13:
            record[min(1, at)] ^= 1 << chance.randrange(4)  # Flags, such as `distinct`.
        case 14 | 15 | 16:
            record[at] = chance.choice(donor.record)
        case _:
            record[at] = chance.randrange(2 * len(entries))
    bits, size = _UNABBREV_RECORD, width
    for value in (record[0], len(record) - 1, *record[1:]):
        bits, size = _with_vbr(bits, size, value, 6)
    entries[index] = Encoded(bits, size, tuple(record))


def _with_vbr(bits, size, value, width):
    more = 1 << width - 1
    while value >= more:
        bits, size, value = bits | (value % more + more) << size, size + width, value // more
    return bits | value << size, size + width


def _encoded(entries, edited):
    """The body of a block. Blobs and inner blocks start at a word, and so does what follows."""
    output = bytearray()
    bits = size = 0
    for entry in entries:
        if isinstance(entry, Block):
            bits, size = bits | _ENTER_SUBBLOCK << size, size + entry.parent.width
            bits, size = _with_vbr(*_with_vbr(bits, size, entry.id, 8), entry.width, 4)
            body = _encoded(edited[entry], edited) if entry in edited else entry.body
            aligned = struct.pack("<I", len(body) // 4) + body
        else:
            bits, size, aligned = bits | entry.bits << size, size + entry.width, entry.blob
        if aligned is not None:
            output += bits.to_bytes((size + 31) // 32 * 4, "little") + aligned
            bits = size = 0
    return bytes(output + bits.to_bytes((size + 31) // 32 * 4, "little"))
