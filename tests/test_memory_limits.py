"""Under a resource limit, work that does not fit raises MemoryError, and the process lives on."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import wordvec_rs as wv
from wordvec_rs._utils import cgroups

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limits")


@linux_only
def test_nothing_aborts_when_memory_runs_out(tmp_path):
    script = Path(__file__).with_name("limited_runs.py")
    printed = subprocess.run(
        [sys.executable, script, tmp_path], capture_output=True, text=True, timeout=600
    )
    assert printed.returncode == 0, printed.stderr
    outcomes = json.loads(printed.stdout)
    wrong = {job: each for job, each in outcomes.items() if set(each) - {"MemoryError", "done"}}
    assert not wrong, printed.stderr
    assert [job for job, each in outcomes.items() if "MemoryError" not in each] == []


@linux_only
def test_the_default_budget_sees_a_resource_limit():
    code = """
import psutil, resource, wordvec_rs as wv
limit = psutil.Process().memory_info().data + 200 * 10**6
resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
wv.train([list(range(2000))], dim=60_000, min_count=1, workers=1)
"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "MemoryError: training 2,000 words" in printed
    assert "(ulimit -d or -v) leaves 1" in printed


@pytest.mark.parametrize(
    ("cgroup", "root", "kind", "limits"),
    [
        ("0::/job/step/task", "/", "cgroup2", {"job/memory.max": 7, "job/step/memory.max": "max"}),
        ("0::/a/b", "/", "cgroup2", {"a/memory.max": 9, "a/b/memory.high": 7, "c/memory.max": 1}),
        ("3:cpu:/x\n4:memory:/job/step", "/", "cgroup", {"job/memory.limit_in_bytes": 7}),
        ("4:memory:/docker/1/in", "/docker/1", "cgroup", {"in/memory.limit_in_bytes": 7}),
        (
            "9:memory:/ecs/task/container",
            "/ecs/task/container",
            "cgroup",
            {
                "memory.limit_in_bytes": 9223372036854771712,
                "memory.stat": "rss 3\nhierarchical_memory_limit 7\nhierarchical_memsw_limit 5",
            },
        ),
        ("0::/elsewhere", "/docker/1", "cgroup2", {"memory.max": 7}),
    ],
)
@pytest.mark.skipif(sys.platform == "win32", reason="mountinfo holds POSIX paths")
def test_the_least_limit_of_nested_cgroups_is_found(tmp_path, cgroup, root, kind, limits):
    assert cgroups.memory_limit(tmp_path) is None
    mount = tmp_path / "mount point"
    for name, limit in limits.items():
        (mount / name).parent.mkdir(parents=True, exist_ok=True)
        (mount / name).write_text(f"{limit}\n")
    (tmp_path / "cgroup").write_text(cgroup + "\n")
    escaped = str(mount).replace(" ", r"\040")
    (tmp_path / "mountinfo").write_text(
        f"22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 {root} {escaped} rw - {kind} none rw\n"
    )
    assert cgroups.memory_limit(tmp_path) == 7


@pytest.mark.parametrize("options", [{"context": "sentence"}, {"window": 10**7}], ids=str)
@pytest.mark.parametrize("method", ["glove", "svd"])
def test_a_huge_basket_is_refused_before_it_is_counted(method, options):
    with pytest.raises(ValueError, match=r"up to 10,000.*one (of|has) 50,?000"):
        wv.train(np.arange(50_000)[None], method=method, min_count=1, **options)
