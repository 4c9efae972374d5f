"""How a scan is run."""

from bcsurvey.settings import Positive, Section


class ExecutionSettings(Section, frozen=True):
    """The `[execution]` section. It changes no figure."""

    only: tuple[str, ...] | None = None  # The analyses to run, as `--only`. The default is all.
    batch_bytes: Positive = 64 << 20  # The most input for one task, and so for one Parquet part.
    timeout_seconds: Positive = 600  # How long a worker may go without finishing a step.
