"""One run at a time in a folder.

The lock is the kernel's, so it ends with its owner however that dies. Only a dead owner's cluster
jobs can outlive it, and those are looked up in the queue.
"""

import os
import shutil
import socket
import subprocess
import threading
import time
from pathlib import Path

import filelock

from coalforge.core import files
from coalforge.core.errors import InputError
from coalforge.pipeline.store import Store

_OWNER = "COALFORGE_OWNER"


def take(store: Store, purpose: str, uses_slurm: bool = False) -> filelock.BaseFileLock:
    """Lock the store for as long as the result is held, and clear away what killed jobs left."""
    store.root.mkdir(parents=True, exist_ok=True)
    lock, note = filelock.FileLock(store.root / "lock", thread_local=False), store.root / "owner.json"
    try:
        lock.acquire(timeout=2)
    except filelock.Timeout:
        owner = files.read_json(note)["description"] if note.exists() else "another run"
        raise InputError(
            f"{store.root} is in use by {owner}. Wait for it to end and run this again, or work in another folder"
        ) from None
    if note.exists() and files.read_json(note)["uses_slurm"] and (jobs := _slurm_jobs_here()):
        lock.release()
        raise InputError(
            f"jobs of an earlier run in this folder are still queued or running. Wait for them, which keeps "
            f"their work, and run this again. Or end them: scancel {' '.join(jobs)}"
        )
    description = f"{purpose} (process {os.getpid()} on {socket.gethostname()}, since {time.strftime('%F %T')})"
    files.write_json(note, {"description": description, "uses_slurm": uses_slurm})
    for draft in list(store.root.glob("*/*/.partial-*")):
        files.remove(draft)
    return lock


def _slurm_jobs_here() -> list[str]:
    """Snakemake's jobs are known by their working directory and their comment."""
    if shutil.which("squeue") is None:
        return []
    command = ["squeue", "--noheader", "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED", "--format=%i\t%k\t%Z"]
    queue = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if queue.returncode:
        raise InputError(f"cannot tell whether an earlier run's jobs have ended. squeue says: {queue.stderr.strip()}")
    rows = (line.split("\t") for line in queue.stdout.splitlines())
    return [row[0] for row in rows if len(row) == 3 and row[1].startswith("rule_") and row[2] == str(Path.cwd())]


def own_local_jobs() -> None:
    """Jobs started from this process on will end with it."""
    os.environ[_OWNER] = f"{os.getpid()} {socket.gethostname()}"


def end_with_owner() -> None:
    """In a job: exit once the run that started it is gone, so as not to compete with the next one."""
    pid, _, host = os.environ.get(_OWNER, "").partition(" ")

    def watch() -> None:
        while True:
            time.sleep(0.5)
            try:
                os.kill(int(pid), 0)
            except ProcessLookupError:
                os._exit(1)

    if host == socket.gethostname():
        threading.Thread(target=watch, daemon=True).start()
