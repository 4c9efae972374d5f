"""Structural hashes: the same for the same thing in any module, whatever its numbering."""
