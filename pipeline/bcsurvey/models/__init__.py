"""What several analyses and commands know of a batch, built once and below them all."""
