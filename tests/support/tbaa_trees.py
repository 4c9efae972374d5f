"""Random TBAA hierarchies as IR text, valid or slightly broken."""

from support.tbaa import probe
from support.tools import assemble

FORMATS = ("scalar", "struct-path", "size-aware")


class Hierarchy:
    """Two roots, scalars, nested structs, and valid tags of every shape that the format allows."""

    def __init__(self, random, form, scalars=8, structs=7, tags=40):
        self.random, self.form = random, form
        self.nodes = []  # Lists of operands. A node's position is its number.
        self.parents, self.fields = {}, {}
        self.scalars = []
        roots = [self._add(f'!"root {index}"') for index in range(2)]
        for index in range(scalars):
            self._add_scalar(
                f'!"s{index}"', random.choice(roots[: 1 + index % 2] + self.scalars * 3)
            )
        for index in range(0 if form == "scalar" else structs):
            self._add_struct(f'!"S{index}"')
        self.tags = [self._add_tag() for _ in range(tags)]

    @property
    def definitions(self):
        return "".join(f"!{n} = !{{{', '.join(node)}}}\n" for n, node in enumerate(self.nodes))

    def bitcode(self):
        """A probe of all the tags, just as they are."""
        write = with_scalar_tags if self.form == "scalar" else assemble
        return write(probe(self.tags, self.definitions), "-disable-verify")

    def break_one_operand(self):
        """Changes a random node in a way that may or may not invalidate a tag."""
        random = self.random
        node = random.choice([node for node in self.nodes[2:] if node])
        place = random.randrange(len(node))
        other = random.choice(
            [
                *[f"!{random.randrange(len(self.nodes))}"] * 3,
                *[f"i64 {random.choice((0, 1, 2, 4, 8, 12, -1))}"] * 3,
                f"i32 {random.choice((0, 4))}",
                '!"text"',
            ]
        )
        edits = ([other], [other], [other], [], [node[place], other])
        node[place : place + 1] = random.choice(edits)

    def _add(self, *operands):
        self.nodes.append(list(operands))
        return f"!{len(self.nodes) - 1}"

    def _add_scalar(self, name, parent):
        if self.form == "size-aware":
            node = self._add(parent, "i64 4", name)
        else:
            has_zero = self.form == "struct-path" and self.random.random() < 0.8
            node = self._add(name, parent, *["i64 0"] * has_zero)
        self.scalars.append(node)
        self.parents[node] = parent

    def _add_struct(self, name):
        random, fields, offset = self.random, [], self.random.choice((0, 0, 0, 8))
        for _ in range(random.randint(1, 4)):
            fields.append((random.choice(self.scalars + list(self.fields)), offset))
            offset += 1000 ** (1 + self._height(fields[-1][0])) * random.choice((0, 1, 1, 1, 1))
        if self.form == "size-aware":
            head = [self.scalars[0], f"i64 {offset}", name]
            rest = [text for held, at in fields for text in (held, f"i64 {at}", "i64 4")]
        else:
            head, rest = [name], [text for held, at in fields for text in (held, f"i64 {at}")]
        node = self._add(*head, *rest)
        if self._height_of(fields) <= 4:
            self.fields[node] = list({at: (held, at) for held, at in fields}.values())

    def _height(self, node):
        return self._height_of(self.fields[node]) if node in self.fields else 0

    def _height_of(self, fields):
        return 1 + max(self._height(held) for held, _ in fields)

    def _add_tag(self):
        random = self.random
        base = access = random.choice(self.scalars + list(self.fields) * 2)
        flag = random.choice([[], [], [], ["i64 0"], ["i64 1"]])
        if self.form == "scalar":
            return self._add(*self.nodes[int(base[1:])], *flag)
        offset = 0
        # Only the size-aware format may stop at an aggregate, only the other go on to an ancestor.
        while access in self.fields and (self.form == "struct-path" or random.random() < 0.8):
            access, at = random.choice(self.fields[access])
            offset += at
        if self.form == "size-aware":
            return self._add(base, access, f"i64 {offset}", "i64 4", *flag)
        while self.parents[access] in self.scalars and random.random() < 0.15:
            access = self.parents[access]
        return self._add(base, access, f"i64 {offset}", *flag)


def with_scalar_tags(text, *flags):
    """Bitcode with scalar tags, which LLVM's parser would rewrite, and no LLVM still writes.

    They are assembled under another kind's name, and the two kinds then swap their names.
    """
    bitcode = assemble(text.replace("!tbaa ", "!tbab "), *flags)
    bits = int.from_bytes(bitcode, "little")
    spelled = format(bits, f"0{8 * len(bitcode)}b")[::-1]
    for name in ("tbaa", "tbab"):
        # In an unabbreviated record each letter takes two vbr6 chunks. `a ^ 3` is `b`.
        pattern = "".join(format(ord(c) & 31 | 32 | ord(c) >> 5 << 6, "012b")[::-1] for c in name)
        bits ^= 3 << spelled.index(pattern) + len(pattern) - 12
    return bits.to_bytes(len(bitcode), "little")
