"""How a module's types lower to SPIR-V.

`lowering` applies the rules (`rules`, `pointer_rules`, `builtin_rules`), which put instructions in
a `pool`. In a scan, `uses` then finds the types that count, and `results` and `scan` make the rows.
`registry` is the API over the same lowering. `assembly` and `explanation` read what was stored.
"""
