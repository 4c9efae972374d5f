"""What the reader keeps of a module, so that an analysis pays only for what it uses.

Always kept: types, globals with all but their comdats and attributes, metadata and named metadata,
the values that these name, and the counts in `Module`. A vector that is not asked for may be empty.
"""

from enum import IntFlag


class Keep(IntFlag):
    LEAST = 0
    GRAPH = 1  # `metadata_graph` and the `edge_` vectors.
    INSTRUCTIONS = 2  # Also blocks, control flow, debug records and the attachments of definitions.
    OPERANDS = 4 | INSTRUCTIONS  # `operations`, with their operands, and `bundles`.
    CONSTANTS = 8  # The elements of aggregates.
    DATA = 16  # The bytes of strings and of arrays of numbers.
    ATTRIBUTES = 32
    COMDATS = 64
    SIZES = 128  # `block_sizes` and `metadata_bits`.
    EVERYTHING = 255
    MENTIONS = 256 | OPERANDS | CONSTANTS  # For rewriting: no part of the module itself.
