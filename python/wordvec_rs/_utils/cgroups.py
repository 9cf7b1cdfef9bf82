"""The memory limit that Linux control groups put on this process."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_LIMIT_FILES = {
    # Past memory.high, which systemd's MemoryHigh sets, a process is throttled nearly to a halt.
    "cgroup2": ("memory.max", "memory.high"),
    # Only memory.stat tells of a limit on an ancestor that the container cannot see, as on ECS.
    "cgroup": ("memory.limit_in_bytes", "memory.stat"),
}
_LIMIT = re.compile(r"^(?:hierarchical_memory_limit )?(\d+)$", re.MULTILINE)


def memory_limit(process: Path = Path("/proc/self")) -> int | None:
    """The least limit on the process's cgroup and its ancestors, in version 1 or 2.

    Slurm and systemd limit a job or a slice, and run the process in a group below it.
    """
    limits = (limit for file in _limit_files(process) for limit in _LIMIT.findall(_read(file)))
    return min(map(int, limits), default=None)


def _limit_files(process: Path) -> Iterator[Path]:
    groups = {}
    for line in _read(process / "cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(group)
    for line in _read(process / "mountinfo").splitlines():
        mount, _, filesystem = line.partition(" - ")
        if (kind := filesystem.partition(" ")[0]) in groups:
            # A container is shown only the part of the hierarchy below `root`.
            root, folder = map(_unescape, mount.split(" ")[3:5])
            own = groups[kind]
            below = own.relative_to(root) if own.is_relative_to(root) else PurePosixPath()
            for ancestor in (below, *below.parents):
                yield from (Path(folder, ancestor, name) for name in _LIMIT_FILES[kind])


def _unescape(field: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), field)


def _read(path: Path) -> str:
    """Nothing if the file is absent, as it is on other systems and where there is no limit."""
    try:
        return path.read_text("utf-8", "surrogateescape")
    except OSError:
        return ""
