"""What a server holds of the machine, and whether that grows."""

import contextlib
import ctypes
import os
from pathlib import Path

MIB = 1 << 20
PR_SET_CHILD_SUBREAPER = 36

# By how much each may rise. A journal and its images in memory move by segments of 8 MiB.
SLACK = {"memory": 10 * MIB, "mappings": 30, "descriptors": 16, "threads": 4, "children": 8}
SLACK |= {"disk": 17 * MIB, "files": 30}
# History is kept for days, so it is held to its cap instead.
HISTORY_BYTES_MAX = 2 * 256 * MIB


def adopt_orphans():
    """So that whatever outlives a server is still among our descendants."""
    assert ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0


def descendants(pid):
    found = []
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                found += map(int, (task / "children").read_text().split())
    return found + [below for child in found for below in descendants(child)]


def orphans():
    """For when no server runs. Reaps those that have ended."""
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    return descendants(os.getpid())


def file_sizes(directory):
    sizes = {}
    for folder, folders, files in os.walk(directory):
        for name in folders + files:
            with contextlib.suppress(FileNotFoundError):
                sizes[Path(folder, name)] = Path(folder, name).lstat().st_blocks * 512
    return sizes


def measure(pid, directory):
    process = Path(f"/proc/{pid}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    sizes = file_sizes(directory)
    history = sum(size for path, size in sizes.items() if path.parent.name == "history")
    return {
        "memory": sum(int(status[kind].split()[0]) for kind in ("RssAnon", "RssShmem", "VmSwap")) * 1024,
        "mappings": (process / "maps").read_text().count("\n"),
        "descriptors": len(os.listdir(process / "fd")),
        "threads": int(status["Threads"]),
        "children": len(descendants(pid)),
        "disk": sum(sizes.values()) - history,
        "files": len(sizes),
        "history": history,
    }


def levels(samples, name):
    """In each third of the samples, the lower quartile: work comes and goes, but a leak lifts the floor."""
    third = len(samples) // 3
    parts = [samples[:third], samples[third : 2 * third], samples[2 * third :]]
    return [sorted(sample[name] for sample in part)[len(part) // 4] for part in parts]


def growth(samples):
    """The first third is for caches and pools to fill."""
    faults = []
    for name, slack in SLACK.items():
        _, middle, last = levels(samples, name)
        if last > middle + slack:
            faults.append(f"{name} grew from {middle} to {last}")
    if (history := max(sample["history"] for sample in samples)) > HISTORY_BYTES_MAX:
        faults.append(f"history grew to {history}")
    return faults


def summary(samples):
    def shown(name):
        unit = MIB if name in ("memory", "disk", "history") else 1
        numbers = [*levels(samples, name), max(sample[name] for sample in samples)]
        return "{} {:g} {:g} {:g} (peak {:g})".format(name, *(round(n / unit, 1) for n in numbers))

    return ", ".join(map(shown, samples[0]))
