"""Rewrites modules from one TBAA format into another."""
