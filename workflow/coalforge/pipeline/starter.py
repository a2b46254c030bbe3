"""Starting the jobs of a local run from one process, so that the libraries are imported once and not for each job.

Snakemake still runs a script for each job. That hands its arguments, environment and streams to the server, which
forks the job, and it ends as the job did. Every script imports this module, so it must stay quick to import.
"""

import atexit
import contextlib
import gc
import importlib
import json
import os
import select
import signal
import socket
import struct
import sys
import threading
import time
from collections.abc import Mapping
from pathlib import Path

ADDRESS = "COALFORGE_STARTER"
# Snakemake sets these to a job's threads. Libraries read them as they are imported.
_THREADS = [f"{name}_NUM_THREADS" for name in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR")]
_NETWORKS = ("coalforge.tasks.inference", "pandas", "scipy.special")
# What a stage imports only once it runs.
_LIBRARIES = {
    "simulate": ("msprime",),
    "simulate_null": ("msprime", *_NETWORKS),
    **dict.fromkeys(("train", "evaluate", "predict", "date_pairs"), _NETWORKS),
}


def start_server(environment: Mapping[str, str]) -> None:
    """For the jobs that this process starts from now on. It needs Linux, whose sockets can do without a file."""
    import subprocess

    address = os.environ[ADDRESS] = f"coalforge-{os.urandom(12).hex()}"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0{address}")
        listener.listen(socket.SOMAXCONN)
        server = subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as s; s.serve({listener.fileno()})"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, **environment, **dict.fromkeys(_THREADS, "1")},
            pass_fds=[listener.fileno()],
        )
    atexit.register(server.communicate)  # it ends when its input is closed


def main() -> None:
    """What a rule's script does. Its one argument is the target."""
    if ADDRESS not in os.environ or os.environ.get(_THREADS[0]) != "1":
        from coalforge.pipeline import job

        return job.main(lambda: (Path(sys.argv[1]), 0))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the job itself, which tidies up
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(f"\0{os.environ[ADDRESS]}")
        socket.send_fds(server, [b"."], [0, 1, 2])
        request = {"argv": sys.argv, "folder": str(Path.cwd()), "environment": dict(os.environ)}
        server.sendall(f"{json.dumps(request)}\n".encode())
        status = int(server.recv(16) or -signal.SIGKILL)
    sys.exit(status if status >= 0 else 128 - status)  # as a shell reports a signal


def serve(descriptor: int) -> None:
    from coalforge.pipeline import job

    job.main(lambda: _next_job(socket.socket(fileno=descriptor)))


def _next_job(listener: socket.socket) -> tuple[Path, float]:
    """Returns only in a job's own process: its target, and the CPU seconds of the imports that were made for it."""
    from coalforge.pipeline.stage import find

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    spent, running = 0.0, list[int]()
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        running = [pid for pid in running if not os.waitpid(pid, os.WNOHANG)[0]]
        with listener.accept()[0] as script, script.makefile("rb") as sent:
            _, user, _ = struct.unpack("iII", script.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
            if user != os.geteuid():
                continue
            streams = socket.recv_fds(script, 1, 3)[1]
            if (line := sent.readline()).endswith(b"\n"):
                request = json.loads(line)
                target = Path(request["argv"][1])
                with contextlib.suppress(ImportError, OSError):  # the job will meet it again, where it can be seen
                    for library in _LIBRARIES.get(find(target.parts[-3]).name(), ()):
                        importlib.import_module(library)
                gc.freeze()
                before, spent = spent, time.process_time()
                if not (pid := os.fork()):
                    listener.close()
                    _fork_and_watch(script)
                    _take_over(request, streams)
                    return target, spent - before
                running.append(pid)
            for stream in streams:
                os.close(stream)
    for pid in running:
        os.waitpid(pid, 0)
    os._exit(0)


def _fork_and_watch(script: socket.socket) -> None:
    """Returns in the child. The parent tells the script how that ended, or ends it if the script is killed."""
    if not (pid := os.fork()):
        return

    def end_with_script() -> None:
        script.recv(1)
        if not ended.is_set():
            os.kill(pid, signal.SIGKILL)

    ended = threading.Event()
    threading.Thread(target=end_with_script, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    ended.set()
    with contextlib.suppress(BrokenPipeError):
        script.sendall(b"%d" % status)
    os._exit(0)


def _take_over(request: dict, streams: list[int]) -> None:
    """Become what the script was."""
    import tempfile

    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    sys.argv, tempfile.tempdir = request["argv"], None
    signal.signal(signal.SIGINT, signal.default_int_handler)
