"""This process's rank under mpirun, srun or torchrun."""

import os

_OF_MPI = ("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK")


def rank() -> int | None:
    """The innermost launcher's word counts. A bare `RANK` may be left over from the cluster."""
    given = os.environ
    is_torchrun = "LOCAL_RANK" in given or "TORCHELASTIC_RUN_ID" in given
    is_batch_script = "SLURM_JOB_ID" in given and "SLURM_STEP_ID" not in given  # always task 0
    last = ("RANK", "SLURM_PROCID") if is_batch_script else ("SLURM_PROCID", "RANK")
    names = (*(["RANK"] if is_torchrun else []), *_OF_MPI, *last)
    values = (given.get(name, "") for name in names)
    return next((int(value) for value in values if value.isdecimal()), None)
