"""Folders like those in which Linux shows a process its control groups."""

LAYOUTS = ("version 2", "version 1", "version 1 in a container")
UNLIMITED = 9223372036854771712


def limited(folder, layout, groups):
    """Returns what stands for /proc/self. `groups` go from the top down, and may name cores, memory and held."""
    outside = "/docker/0a1b" if "container" in layout else ""  # there, the mount shows only a part of the tree
    own = outside + "/job" * (len(groups) - 1) or "/"
    if layout == "version 2":
        memberships, mounts = [f"0::{own}"], {"unified": "cgroup2 cgroup2 rw,nsdelegate"}
    else:
        memberships = [f"5:memory:{own}", f"4:cpu,cpuacct:{own}", "3:cpuset:/", "1:name=systemd:/", "0::/"]
        mounts = {name: f"cgroup cgroup rw,{name}" for name in ("cpuset", "cpu,cpuacct", "memory")}
        mounts["unified"] = "cgroup2 cgroup2 rw"
    lines = [f"30 20 0:26 {outside or '/'} {folder / name} rw shared:4 - {kind}" for name, kind in mounts.items()]
    files = {"cgroup": "\n".join(memberships), "mountinfo": "\n".join(["20 1 8:1 / / rw - ext4 /dev/sda1 rw", *lines])}
    for depth, group in enumerate(groups):
        quota, memory, held = int((group.get("cores") or 0) * 50_000), group.get("memory"), group.get("held", 0)
        place = "job/" * depth
        if layout == "version 2":
            files[f"unified/{place}cpu.max"] = f"{quota or 'max'} 50000"
            files[f"unified/{place}memory.max"] = memory or "max"
            files[f"unified/{place}memory.stat"] = f"anon {held}\nfile {memory or 0}\nshmem 0"
        else:
            files[f"cpu,cpuacct/{place}cpu.cfs_quota_us"] = quota or -1
            files[f"cpu,cpuacct/{place}cpu.cfs_period_us"] = 50_000
            files[f"memory/{place}memory.limit_in_bytes"] = memory or UNLIMITED
            files[f"memory/{place}memory.stat"] = f"rss 0\ntotal_cache {memory or 0}\ntotal_rss {held}\ntotal_shmem 0"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return folder
