"""From the visit of each module to the rows of the tables."""
