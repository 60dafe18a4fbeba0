"""What has become of our jobs in Slurm's queue."""

import os
import re
from dataclasses import dataclass

from kernelsweep.backends.allocation import ask_slurm

_CAUSES = {
    "TIMEOUT": "it reached Slurm's time limit; raise the benchmark's `timeout`, which the limit follows",
    "OUT_OF_MEMORY": "it ran out of memory; for a command, raise `memory`",
    "CANCELLED": "it was cancelled; run again",
    "NODE_FAIL": "its node failed; run again",
    "BOOT_FAIL": "its node did not boot; run again",
    "PREEMPTED": "it was preempted; run again",
    "FORGOTTEN": "Slurm no longer knows it, and it left no result; run again",
    "SILENT": "Slurm has stopped answering; run again",
}
# From "Job state codes" in squeue's manual. Any other state is an end.
_GOING_ON = {
    "PENDING", "CONFIGURING", "RUNNING", "COMPLETING", "SUSPENDED", "STOPPED", "RESIZING", "SIGNALING",
    "STAGE_OUT", "REQUEUED", "REQUEUE_FED", "POWER_UP_NODE", "RECONFIG_FAIL", "UPDATE_DB", "EXPEDITING",
}  # fmt: skip
# Reasons that no waiting will mend, unlike a full queue, a maintenance or a person's hold.
_HOPELESS = re.compile(
    r"Invalid(Account|QOS)|(Account|QOS)NotAllowed|BadConstraints|DependencyNeverSatisfied"
    r"|Partition(Config|NodeLimit|TimeLimit)|\w+Max\w+Per(Job|Node)\w*|QOSMin\w+|JobHoldMaxRequeue|.*requeued.held"
)
_A_FULL_QUEUE = re.compile(r"Submit\w*Limit|temporarily unavailable")


@dataclass(frozen=True)
class QueuedJob:
    state: str
    reason: str = ""
    name: str = ""

    @property
    def is_hopeless(self) -> bool:
        return self.state == "PENDING" and bool(_HOPELESS.fullmatch(self.reason))

    @property
    def goes_on(self) -> bool:
        return self.state in _GOING_ON and not self.is_hopeless

    def cause_of_failure(self, log: str) -> str | None:
        """`log` is what Slurm wrote for the job."""
        if re.search("exceeded memory limit|oom[-_]kill", log, re.IGNORECASE):
            return _CAUSES["OUT_OF_MEMORY"]  # without cgroups, the state is only FAILED
        if self.is_hopeless:
            return f"it could never start ({self.reason}); check the platform's settings"
        return _CAUSES.get(
            self.state, None if self.state == "FAILED" else f"it ended as {self.state}"
        )


def queue() -> dict[str, QueuedJob] | None:
    """This user's jobs, in hidden partitions too. None if Slurm does not answer."""
    options = ("--all", "--array", "--states=all", f"--user={os.getuid()}", "--format=%i|%T|%r|%j")
    if (listing := ask_slurm("squeue", "--noheader", *options)) is None:
        return None
    rows = (line.split("|", 3) for line in listing.splitlines())
    return {row[0]: QueuedJob(*row[1:]) for row in rows if len(row) == 4}


def is_for_a_full_queue(refusal: str) -> bool:
    return bool(_A_FULL_QUEUE.search(refusal))
