"""The cores that a run takes, and the docs' Slurm recipe on a cluster of one node."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from cce import cores
from tests.helpers import ROOT, output, program, shell
from tests.test_manuals import blocks


@pytest.mark.parametrize(
    ("variables", "group", "files", "expected"),
    [
        ({}, "0::/a", {"a/cpu.max": "max 100000"}, 64),
        ({}, "0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "250000 100000"}, 3),
        ({}, "0::/seen/from/outside", {"cpu.max": "50000 100000"}, 1),
        ({}, "1:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": "400000"}, 4),
        ({}, "1:cpu,cpuacct:/", {"cpu,cpuacct/cpu.cfs_quota_us": "-1"}, 64),
        ({"SLURM_CPUS_PER_TASK": "4", "SLURM_CPUS_ON_NODE": "8"}, "", {}, 4),
        ({"SLURM_CPUS_ON_NODE": "100"}, "", {}, 64),
        ({"OMP_NUM_THREADS": "6", "SLURM_CPUS_ON_NODE": "2"}, "", {}, 6),
    ],
)
def test_a_run_takes_the_cores_that_it_may(monkeypatch, variables, group, files, expected):
    for name, text in {"own": group, "cpu,cpuacct/cpu.cfs_period_us": "100000", **files}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.setattr(cores, "_OWN_GROUPS", Path("own"))
    monkeypatch.setattr(cores, "_GROUPS", Path())
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    monkeypatch.setattr(os, "environ", dict(variables))
    assert cores.usable() == expected
    cores.limit_libraries()
    assert os.environ.get("RAYON_NUM_THREADS", "64") == str(expected)


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, output("squeue; sinfo; tail *.log *.out || true")
        time.sleep(0.2)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def cluster(monkeypatch):
    program("sbatch")
    host, user = socket.gethostname().partition(".")[0], getpass.getuser()
    with ExitStack() as stack:
        folder = Path(
            stack.enter_context(tempfile.TemporaryDirectory())
        )  # a socket's path is short

        def start(name, arguments):
            log = stack.enter_context(open(f"{name}.log", "w"))
            command = [program(name), *arguments.split()]
            daemon = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(daemon.terminate)

        (folder / "key").write_bytes(os.urandom(128))
        (folder / "slurm.conf").write_text(f"""
            ClusterName=test
            SlurmctldHost={host}(127.0.0.1)
            SlurmctldPort={free_port()}
            SlurmdPort={free_port()}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
            SlurmUser={user}
            SlurmdUser={user}
            AuthInfo=socket={folder}/socket
            StateSaveLocation={folder}
            SlurmdSpoolDir={folder}
            SlurmctldPidFile={folder}/slurmctld.pid
            SlurmdPidFile={folder}/slurmd.pid
            ProctrackType=proctrack/linuxproc
            SelectType=select/cons_tres
            SchedulerParameters=batch_sched_delay=0,sched_interval=1
            SlurmdParameters=config_overrides
            NodeName={host} NodeAddr=127.0.0.1 CPUs=4
            PartitionName=all Nodes={host} Default=YES
        """)
        monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        files = f"--socket={folder}/socket --key-file={folder}/key --pid-file={folder}/munged.pid"
        start("munged", f"--foreground --force {files} --seed-file={folder}/seed")
        wait_for((folder / "socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        stack.callback(shell, f"scancel --user {user}")
        wait_for(lambda: b"idle" in shell("sinfo").stdout)
        yield


@pytest.mark.full
def test_a_killed_part_is_noticed_and_only_it_runs_again(tiny, cluster, monkeypatch):
    script, submit = (
        code.replace("gpt2", tiny("gpt2"))
        for _, code in blocks(ROOT / "docs/recipes.md", "bash")
        if "SBATCH" in code or "sbatch" in code
    )
    Path("part.sh").write_text(script)
    words = "hat lamp ball dog cat store book pomegranate".split()
    Path("prefixes.csv").write_text(
        "prefix,singular,plural\n" + "".join(f"The {word},is,are\n" for word in words)
    )
    # The first time, part 3 waits for its input, so that it is still running when it is killed.
    os.mkfifo("stalled")
    Path("cce").write_text(
        '#!/bin/bash\nif [ "$SLURM_ARRAY_TASK_ID" = 3 ] && mkdir once 2>/dev/null; then\n'
        '  set -- "${@/prefixes.csv/stalled}"; echo $SLURM_JOB_ID > once/job\nfi\n'
        f'exec {shutil.which("cce")} "$@"\n'
    )
    Path("cce").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=os.pathsep)

    output(submit)
    wait_for(Path("once/job").exists)
    with open("stalled", "w"):
        output("scancel --full --signal=KILL $(cat once/job)")
        wait_for(lambda: not output("squeue --noheader"))
    assert "3/4" in Path("join.log").read_text()
    assert not Path("accuracy.csv").exists()

    others = {path: path.stat().st_mtime_ns for path in Path().glob("part*.jsonl")}
    output(submit.partition("\n")[2].replace("part.sh", "--array=3 part.sh"))
    wait_for(lambda: not output("squeue --noheader"))
    assert (len(others), others) == (3, {path: path.stat().st_mtime_ns for path in others})
    whole = script.splitlines()[-1].partition(" --shard")[0]
    shown = "--fields n,accuracy,difference --format table"
    assert output(f"{whole} | cce accuracy {shown}") == output(f"cce accuracy part*.jsonl {shown}")
    assert ",overall,8," in Path("accuracy.csv").read_text()
    assert "preparing" not in output("cat slurm-*.out")
