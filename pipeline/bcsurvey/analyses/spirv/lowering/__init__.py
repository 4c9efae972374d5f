"""Lowers types: `order` applies the three sets of rules, which put instructions in a `pool`."""
