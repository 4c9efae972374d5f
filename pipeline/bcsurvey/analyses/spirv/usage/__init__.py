"""Which types each function and variable makes llc lower."""
