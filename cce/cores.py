"""How many cores this process may keep busy."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cce.callers import on_return

_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# These size the pools of torch, BLAS and Arrow; of the tokenizers; and of UMAP.
_POOLS = ("OMP_NUM_THREADS", "RAYON_NUM_THREADS", "NUMBA_NUM_THREADS")


def usable() -> int:
    """OMP_NUM_THREADS, or else the least of its affinity, its quota and its share from Slurm."""
    if asked := _count("OMP_NUM_THREADS"):
        return asked
    allotted = _count("SLURM_CPUS_PER_TASK") or _count("SLURM_CPUS_ON_NODE")
    return min(filter(None, [os.process_cpu_count() or 1, allotted, *_quotas()]))


def limit_libraries() -> None:
    """Hold the libraries that are yet to be loaded to those cores. Most see only the affinity."""
    if (count := usable()) < (os.process_cpu_count() or 1):
        for name in _POOLS:
            os.environ.setdefault(name, str(count))


def limit_loaded_libraries() -> None:
    """The same in a Python program, for as long as a call lasts."""
    if (count := usable()) < (os.process_cpu_count() or 1):
        import numpy  # noqa: F401  (its pool must exist to be limited)
        from threadpoolctl import threadpool_limits

        on_return(threadpool_limits(count).restore_original_limits)


def _count(variable: str) -> int:
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else 0


def _quotas() -> Iterator[int]:
    """Those of its control group and of the groups above, in either version."""
    with suppress(OSError):
        for line in _OWN_GROUPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if controllers and "cpu" not in controllers.split(","):
                continue
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            group = Path(name.lstrip("/"))
            for folder in (_GROUPS / controllers / each for each in (group, *group.parents)):
                with suppress(OSError):
                    quota, period = " ".join((folder / f).read_text() for f in files).split()
                    if quota.isdecimal():  # with no limit it is max, or -1
                        yield math.ceil(int(quota) / int(period))
