"""What `coalforge run` shows."""

import os
import pty
import re
import subprocess
import termios
from contextlib import suppress

from vcf_files import write
from workflows import VCF, command, run_snakemake, tiny

FAILING = """
from coalforge.processors import BaseProcessor

class Failing(BaseProcessor):
    def __call__(self, ts):
        raise ValueError("no such luck")
"""


def test_a_run_shows_its_stages_its_verdict_and_its_answer_and_logs_the_rest(tmp_path):
    config = tiny(prediction={"vcf": str(VCF)})
    output = run_snakemake(config, tmp_path, quiet=True)
    assert len(output.splitlines()) <= 40 and "localrule" not in output and "\r" not in output
    stages = set(re.findall(r"^(\w+) +done in", output, re.MULTILINE))
    assert stages >= {"simulate", "preprocess", "train", "predict", "report"}
    assert re.search(r"(?is)mismatch.* windows have a posterior.*results/tiny/report\.html", output)
    [log] = tmp_path.glob(".snakemake/log/*.coalforge.log")
    assert "Building DAG" in log.read_text() and "localrule train" in log.read_text()
    assert "We simulated 80 regions of 50 kb and 8 haplotypes" in (tmp_path / "results/tiny/report.html").read_text()
    again = run_snakemake(config, tmp_path, quiet=True)
    assert re.search(r"(?s)Nothing to be done.*results/tiny/report\.html", again) and "Building DAG" not in again


def test_a_terminal_gets_bars_and_the_cause_of_a_failure_once(tmp_path):
    write(tmp_path / "parts.py", FAILING)
    config = tiny(plugins=["parts.py"], dataset={"chunk_size": 40}) | {"processor": {"class_name": "Failing"}}
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    run = subprocess.Popen(command(config, tmp_path, quiet=True), cwd=tmp_path, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # Linux ends a terminal's output so
        while part := os.read(ours, 4096):
            shown += part
    os.close(ours)
    output = shown.decode()
    assert run.wait() == 1 and re.search(r"simulate +\d+% \|.*left, \d of 2 jobs", output)
    assert output.count("error in preprocess") == 1 and "no such luck" in output and "localrule" not in output


def test_a_wrong_flag_is_named(tmp_path):
    assert "--no-such" in run_snakemake(tiny(), tmp_path, "--no-such", quiet=True, succeeds=False)
