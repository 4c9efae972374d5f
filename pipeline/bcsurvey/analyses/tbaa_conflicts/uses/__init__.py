"""Which functions and globals of a batch use which types."""
