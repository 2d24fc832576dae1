"""The limits that Linux's control groups set on this process, as containers, Slurm and systemd use them.

A limit on the process's own group or on any ancestor applies. Versions 1 and 2 can be mounted side by side.
"""

import math
from contextlib import suppress
from pathlib import Path, PurePosixPath

PROCESS = Path("/proc/self")
MEMORY_LIMITS = ("memory.max", "memory.high", "memory.limit_in_bytes")  # above the second, a process only crawls
HELD_MEMORY = ("anon", "shmem"), ("total_rss", "total_shmem")  # by version; cached files give way when they must


def cpu_quota() -> float:
    """How many cores' worth of time the process may use."""
    quotas = [math.inf]
    for group in _groups("cpu"):
        words = _text(group / "cpu.max") or f"{_text(group / 'cpu.cfs_quota_us')} {_text(group / 'cpu.cfs_period_us')}"
        with suppress(ValueError, ZeroDivisionError):  # "max", or no such files
            quota, period = map(int, words.split())
            quotas += [quota / period] * (quota > 0)
    return min(quotas)


def memory_allowance(own_bytes: float) -> float:
    """What a job that now holds `own_bytes` may grow to, beside the other processes under the same limits."""
    allowances = [math.inf]
    for group in _groups("memory"):
        words = _text(group / "memory.stat").split()
        figures = {name: int(value) for name, value in zip(words[::2], words[1::2], strict=False) if value.isdigit()}
        limits = [int(text) for name in MEMORY_LIMITS if (text := _text(group / name)).isdigit()]
        limits.append(figures.get("hierarchical_memory_limit", 2**63))  # of ancestors that a container cannot see
        held = max(sum(figures.get(name, 0) for name in names) for names in HELD_MEMORY)
        allowances.append(min(limits) - max(held - own_bytes, 0))
    return max(min(allowances), 1)


def _groups(controller: str) -> list[Path]:
    """The folders of the process's group and of its ancestors, as far up as they are mounted."""
    memberships = [line.split(":", 2) for line in _text(PROCESS / "cgroup").splitlines()]
    paths = {name: PurePosixPath(path) for _, names, path in memberships for name in names.split(",")}
    folders = []
    for line in _text(PROCESS / "mountinfo").splitlines():
        mount, _, system = line.partition(" - cgroup")
        name = "" if system.startswith("2") else controller  # version 2 has one nameless hierarchy for all
        if system and name in paths and (not name or name in system.split()[-1].split(",")):
            root, place = mount.split()[3:5]
            inside = paths[name].relative_to(root) if paths[name].is_relative_to(root) else PurePosixPath()
            folders += [Path(place, group) for group in (inside, *inside.parents)]
    return folders


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", "surrogateescape").strip()
    except OSError:  # another system, another version, or a controller that is off
        return ""
