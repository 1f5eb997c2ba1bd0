import os

import pytest

from sanitize_runner.collect.rank import rank


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("", None),
        ("RANK=first", None),
        ("RANK=3", 3),
        ("RANK=0 OMPI_COMM_WORLD_RANK=3", 3),
        ("RANK=0 PMI_RANK=3 SLURM_PROCID=1", 3),
        ("RANK=0 SLURM_PROCID=3 SLURM_JOB_ID=9 SLURM_STEP_ID=0", 3),
        ("RANK=3 SLURM_PROCID=0 SLURM_JOB_ID=9", 3),
        ("RANK=3 LOCAL_RANK=1 PMIX_RANK=1 SLURM_PROCID=1", 3),
        ("RANK=3 TORCHELASTIC_RUN_ID=none OMPI_COMM_WORLD_RANK=1", 3),
    ],
)
def test_the_innermost_launcher_gives_the_rank(monkeypatch, variables, expected):
    with monkeypatch.context() as patch:
        patch.setattr(os, "environ", dict(each.split("=") for each in variables.split()))
        assert rank() == expected
