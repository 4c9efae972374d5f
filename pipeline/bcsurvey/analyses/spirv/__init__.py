"""What llc 22 and spirv-val will make of a module. The folders are the steps:

lowering  turns each type into SPIR-V instructions
usage     finds the types that count, and who uses them
code      visits functions and variables, and judges their instructions and constants
tables    gathers the rows
stored    reads them back, for `explain` and `verify`
"""
