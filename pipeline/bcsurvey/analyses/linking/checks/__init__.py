"""The checks of a link. Each gives a frame of `faults.FAULT`, from the stored tables."""
