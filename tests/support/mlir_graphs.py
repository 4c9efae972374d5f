"""Debug info to order: chosen shapes, and random valid graphs that are full of cycles."""

import random

HEADER = """
!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!2}}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug{unit})
!1 = !DIFile(filename: "t.c", directory: "/")
!2 = !{{i32 2, !"Debug Info Version", i32 3}}
!3 = !DIBasicType(name: "int", size: 32)
"""


def one_global(nodes, fields="scope: !0, file: !1, type: !10"):
    """A module whose only root is a variable with these fields."""
    return (
        "@v = global i32 0, !dbg !4"
        + HEADER.format(unit=", globals: !{!4}")
        + "!4 = !DIGlobalVariableExpression(var: !5, expr: !DIExpression())\n"
        + f'!5 = distinct !DIGlobalVariable(name: "v", {fields})\n{nodes}\n'
    )


def chain(length):
    """Pointers to pointers, `length` deep."""
    link = "!{} = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !{})"
    links = [link.format(10 + n, 3 if n == 0 else 9 + n) for n in range(length)]
    return one_global("\n".join(links), f"scope: !0, file: !1, type: !{9 + length}")


def linked_structs(count, neighbours):
    """C source in which struct `n` points to each of `neighbours(n)`."""
    members = [
        " ".join(f"struct S{m} *p{m};" for m in neighbours(n) if m != n and 0 <= m < count)
        for n in range(count)
    ]
    structs = [f"struct S{n} {{ int v; {fields} }};" for n, fields in enumerate(members)]
    return "\n".join([*structs, "struct S0 first;"])


def clique(count):
    return linked_structs(count, lambda _: range(count))


def ladder(count):
    return linked_structs(count, lambda n: range(n - 2, n + 3))


def random_module(seed):
    return _Generator(seed).text()


class _Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.nodes = {}
        self.count = 10
        self.composites = [self.reserve() for _ in range(self.random.randint(2, 7))]
        self.functions = [self.reserve() for _ in range(self.random.randint(1, 3))]
        self.types = ["!3"]
        self.scopes = {function: [function] for function in self.functions}
        self.namespace = self.add('!DINamespace(name: "n", scope: null)')
        # Cycles through scopes stop MLIR 19, and odd types stop both, so not every module has them.
        self.has_local_types = self.chance(0.5)
        self.has_odd_types = self.chance(0.4)

    def chance(self, probability):
        return self.random.random() < probability

    def reserve(self):
        self.count += 1
        return f"!{self.count}"

    def add(self, text, node=None):
        node = node or self.reserve()
        self.nodes[node] = text
        return node

    def some(self, make, most):
        return ", ".join(make() for _ in range(self.random.randint(0, most)))

    def type(self):
        roll = self.random.random()
        if roll < 0.4:
            return self.random.choice(self.composites)
        if roll < 0.65:
            return self.random.choice(self.types)
        if roll < 0.85:
            base = self.signature() if self.chance(0.2) else self.type()
            text = f"!DIDerivedType(tag: DW_TAG_pointer_type, baseType: {base})"
        elif roll < 0.92:
            tag = "DW_TAG_ptr_to_member_type"
            text = f"!DIDerivedType(tag: {tag}, baseType: !3, extraData: {self.type()})"
        else:
            bound = self.random.choice(["count: 2", "count: 3", "lowerBound: 1, upperBound: 2"])
            fields = f"baseType: {self.type()}, elements: !{{!DISubrange({bound})}}"
            text = f"!DICompositeType(tag: DW_TAG_array_type, {fields})"
        self.types.append(self.add(text))
        return self.types[-1]

    def signature(self):
        return self.add(f"!DISubroutineType(types: !{{null, {self.type()}}})")

    def scope(self):
        local = [scope for scopes in self.scopes.values() for scope in scopes]
        others = [*self.composites, "!1", self.namespace]
        return self.random.choice(local + others if self.has_local_types else others)

    def element(self, owner):
        name, roll = f'name: "m{self.count % 3}", scope: {owner}', self.random.random()
        if roll < 0.05:
            return self.add('!DIEnumerator(name: "e", value: 1)')
        if roll < 0.25:
            return self.add(
                f"!DISubprogram({name}, file: !1, type: {self.signature()}, spFlags: 0)"
            )
        if roll < 0.35:
            return self.random.choice(self.composites)
        return self.add(f"!DIDerivedType(tag: DW_TAG_member, {name}, baseType: {self.type()})")

    def composite(self, node):
        tag = "variant_part" if self.has_odd_types and self.chance(0.3) else "structure_type"
        elements = self.some(lambda: self.element(node), 4)
        base = self.type() if self.chance(0.2) else "null"
        fields = f'name: "T{node[1:]}", file: !1, scope: {self.scope()}, baseType: {base}'
        fields += f", elements: !{{{elements}}}, vtableHolder: {self.type()}"
        self.add(f"distinct !DICompositeType(tag: DW_TAG_{tag}, {fields})", node)

    def local(self, function):
        scope = self.random.choice(self.scopes[function])
        fields = f'name: "x{self.count}", scope: {scope}, file: !1, type: {self.type()}'
        return self.add(f"!DILocalVariable({fields})"), scope

    def subprogram(self, node):
        retained = self.some(lambda: self.local(node)[0], 2)
        scope = self.random.choice([*self.composites, "!1"])
        fields = f'name: "f{node[1:]}", scope: {scope}, file: !1, type: {self.signature()}'
        fields += f", unit: !0, spFlags: DISPFlagDefinition, retainedNodes: !{{{retained}}}"
        self.add(f"distinct !DISubprogram({fields})", node)

    def location(self, function, owner, scope):
        """In `function`, into which `owner` may be inlined."""
        caller = self.add(f"distinct !DILocation(line: 1, scope: {function})")
        inlined = "" if owner == function else f", inlinedAt: {caller}"
        return self.add(f"!DILocation(line: 2, scope: {scope}{inlined})")

    def body(self, function):
        lines = [f"define void @f{function[1:]}(i32 %a, i1 %c) !dbg {function} {{"]
        blocks = self.random.randint(1, 5)
        for block in range(blocks):
            lines += [f"b{block}:", f"%u{block} = add i32 %a, %a", f"%v{block} = mul i32 %a, %a"]
            for _ in range(self.random.randint(0, 3)):
                owner = self.random.choice(self.functions)
                variable, scope = self.local(owner)
                value = self.random.choice(["%a", "%u0", f"%u{block}", f"%v{block}", "poison"])
                where = self.location(function, owner, scope)
                lines.append(f"#dbg_value(i32 {value}, {variable}, !DIExpression(), {where})")
                if self.chance(0.2):
                    lines.append("call void @llvm.debugtrap()")
            owner = self.random.choice(self.functions)
            where = self.location(function, owner, self.random.choice(self.scopes[owner]))
            targets = [f"label %b{self.random.randrange(1, blocks + 1)}" for _ in range(2)]
            lines.append(f"br i1 %c, {', '.join(targets)}, !dbg {where}")
        return "\n".join([*lines, f"b{blocks}:", "ret void", "}"])

    def variable(self):
        fields = f'name: "g{self.count}", scope: {self.scope()}, file: !1, type: {self.type()}'
        variable = self.add(f"distinct !DIGlobalVariable({fields})")
        return self.add(f"!DIGlobalVariableExpression(var: {variable}, expr: !DIExpression())")

    def text(self):
        for scopes in self.scopes.values():
            for line in range(self.random.randint(0, 2)):
                fields = f"scope: {self.random.choice(scopes)}, file: !1, line: {line}"
                scopes.append(self.add(f"distinct !DILexicalBlock({fields})"))
        for node in self.composites:
            self.composite(node)
        for node in self.functions:
            self.subprogram(node)
        variables = [self.variable() for _ in range(self.random.randint(0, 2))]
        return "\n".join(
            [
                *(f"@g{node[1:]} = global i32 0, !dbg {node}" for node in variables),
                *(self.body(function) for function in self.functions),
                "declare void @llvm.debugtrap()",
                HEADER.format(unit=f", globals: !{{{', '.join(variables)}}}"),
                *(f"{node} = {text}" for node, text in self.nodes.items()),
            ]
        )
