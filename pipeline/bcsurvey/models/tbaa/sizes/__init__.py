"""Infers the sizes that only the size-aware format records."""
