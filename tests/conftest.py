import os

# Before any kernel is loaded, and inherited by every process that a test starts.
os.environ.setdefault("BCSURVEY_CHECK_BOUNDS", "1")
