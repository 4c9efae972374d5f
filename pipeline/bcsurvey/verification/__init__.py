"""Compares stored forecasts with what the real tools do."""
