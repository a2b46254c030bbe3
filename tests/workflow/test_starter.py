"""Jobs that are forked from one process behave as processes of their own."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from workflows import command, tiny

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere each job starts afresh")


@pytest.fixture
def simulating(tmp_path):
    """A run in its first job, and its processes: the script, the server, the job's watcher and the job."""
    config = tiny(dataset={"n_simulations": 50_000, "chunk_size": 50_000})
    line = command(config, tmp_path, "--cores", "1", "--retries", "0")
    run = subprocess.Popen(line, cwd=tmp_path, start_new_session=True, stderr=subprocess.PIPE, text=True)
    try:
        while not any(tmp_path.glob("results/store/simulate/*/.partial-*.chunk")):
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.05)
        family = psutil.Process(run.pid).children(recursive=True)
        [script] = [own for own in family if own.cmdline()[1].endswith("simulate.py")]
        [server] = [own for own in psutil.Process(run.pid).children() if "starter" in own.cmdline()[-1]]
        yield run, [script, server, *server.children(recursive=True)]
    finally:
        if run.poll() is None:
            os.killpg(run.pid, signal.SIGKILL)


@pytest.mark.parametrize("victim", ["script", "job", "all"])
def test_whatever_is_stopped_the_run_fails_and_leaves_no_process(simulating, victim, tmp_path):
    run, (script, server, watcher, job) = simulating
    if victim == "all":
        os.killpg(run.pid, signal.SIGINT)
    else:
        {"script": script, "job": job}[victim].kill()
    run.communicate(timeout=120)
    assert run.returncode != 0
    assert not psutil.wait_procs([script, server, watcher, job], timeout=60)[1]
    assert not any(tmp_path.glob("results/store/simulate/*/0-*.chunk"))
