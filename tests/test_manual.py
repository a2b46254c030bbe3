"""The manual's commands, configs and Python run, on stand-ins for the reader's files and with few simulations."""

import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import msprime
import numpy as np
import pytest
import yaml

from coalforge.cli import main
from coalforge.core.parts import plain
from coalforge.demography import noise
from coalforge.io.yaml import load_yaml
from coalforge.pipeline.config import merged
from vcf_files import bgzip, own_vcf, write
from workflows import REPOSITORY, run_in_process, tiny

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
FIGURES = runpy.run_path(REPOSITORY / "docs/make_figures.py")
TUTORIALS = FIGURES["TUTORIALS"]
FEW = {"dataset": {"n_simulations": 40, "train_ratio": 0.7, "validation_ratio": 0.3}, "training": {"max_epochs": 1}}
# Blocks that are not run here, by a word that marks them.
ELSEWHERE = {
    "python3 -m venv": "workflow/test_install.py",
    "bin/pytest": "is this run",
    "uv pip compile": "needs the network",
    "-m benchmarks": "test_benchmarks.py",
    "genetic_map: HapMapII": "needs the network; simulators/test_stdpopsim.py has a map on disk",
    "set-resources": "is Snakemake's",
    "name: field_study": "is refused on purpose; test_docs.py follows the messages",
    "--out sizes.yaml": "is the tutorial's; see below",
    "demography/": "demography/test_task.py",
    "my_parts.py": "pipeline/test_plugins.py",
    "time_units": "is a demes file; see the last test",
    "{name: ancestor": "is part of a demes file",
}


def blocks(page, language):
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [textwrap.dedent(block) for block in found if not any(mark in block for mark in ELSEWHERE)]


def cases(language):
    return [
        pytest.param(block, id=f"{page.stem}-{i}") for page in PAGES for i, block in enumerate(blocks(page, language))
    ]


def simulated(length, seed, n=25, size=3000):
    ts = msprime.sim_ancestry(
        n, sequence_length=length, population_size=size, recombination_rate=1e-8, random_seed=seed
    )
    return msprime.sim_mutations(ts, 3e-8, random_seed=seed)


def shrink(path):
    config = plain(load_yaml(path))
    if config["task"] == "demography":
        return
    config = merged(config, FEW)
    for scenario in config["simulator"].get("scenarios", {}).values():
        scenario |= {"sequence_length": 20_000, "n_simulations": 5}
    if config["task"] == "sweeps" and "prediction" in config:
        config["prediction"] |= {"null_copies": 1, "step": 200_000}
    if path.stem == "narrow":
        config["dataset"]["n_simulations"] = 2
    path.write_text(json.dumps(config))


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    shutil.copytree(REPOSITORY / "config", folder / "config")
    for path in [folder / "config/config.yaml", *folder.glob("config/*/*.yaml")]:
        shrink(path)
    ts = simulated(1_300_000, 1)
    vcf = bgzip(own_vcf(ts, "2"))
    for name in ("CEU.vcf.gz", "my.vcf.gz", "vcfs/2.vcf.gz", "genomes/2.vcf.gz"):
        write(folder / name, vcf)
    sparse = simulated(5_500_000, 2, n=5, size=300)
    write(folder / "genome.vcf.gz", bgzip(own_vcf(sparse, "2")))
    far = ts.as_vcf(contig_id="2", position_transform=lambda x: np.asarray(x, int) + 135_000_001)
    write(folder / "chr2.vcf.gz", bgzip(far))
    bases = np.full(1_300_000, "N")
    bases[ts.sites_position.astype(int)] = [site.ancestral_state for site in ts.sites()]
    write(folder / "ancestor.fa.gz", bgzip(f">2\n{''.join(bases)}\n"))
    for name in ("mask.bed", "callable.bed"):
        write(folder / name, "2\t0\t1300000\n")
    write(folder / "genes.gff3.gz", bgzip("2\t.\tgene\t1001\t2000\t.\t+\t.\tID=a;Name=LCT\n"))
    write(folder / "windows.bed", "2\t100000\t150000\n")
    write(folder / "map.txt", "pos chr cM\n1 2 0\n650000 2 0.5\n1300001 2 2\n")
    write(folder / "samples.tsv", "".join(f"tsk_{i}\tCEU\n" for i in range(25)))
    write(folder / "populations.tsv", "".join(f"tsk_{i}\t{('east', 'west')[i % 2]}\n" for i in range(25)))
    np.savez(folder / "mask.npz", access_2L=np.arange(1000) % 100 < 70)
    write(folder / "experiment.yaml", yaml.safe_dump(tiny()))
    for name, length, n in (("simulations", 1_200_000, 3), ("my_simulations", 20_000, 40)):
        write(folder / name / "labels.tsv", "file\tN\tT\n" + "".join(f"{i}.trees\t{2000 + i}\t{i}\n" for i in range(n)))
        for i in range(n):
            simulated(length, i + 1).dump(folder / name / f"{i}.trees")
    return folder


@pytest.fixture
def folder(readers_files, tmp_path, monkeypatch):
    shutil.copytree(readers_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", TUTORIALS)
def test_a_tutorial_runs_in_an_empty_folder_and_its_figures_are_drawn(name, tmp_path, monkeypatch):
    """Its runs are made in this process, which spares each job's start; `workflow/` has such runs under Snakemake."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(noise, "MOST_RHO", 50)
    for program, *arguments in map(shlex.split, FIGURES["commands"](name)):
        assert program == "coalforge"
        if arguments[0] == "run":
            config, flags = Path(arguments[1]), arguments[2:]
            assert not flags or main([*arguments, "-n"]) == 0
            shrink(config)
            run_in_process(load_yaml(config), tmp_path)
        else:
            assert main(arguments) == 0
    for named in re.findall(r"`([\w/]+/\w+\.\w+)`", (REPOSITORY / f"docs/tutorial-{name}.md").read_text()):
        assert Path(named).exists() or "CONTIG" in named
    for draw in TUTORIALS[name]:
        FIGURES["save"](draw(tmp_path), tmp_path / "figure.png")


def test_the_readme_starts_as_the_tutorial_does():
    [block] = [block for block in PAGES[0].read_text().split("```") if "--out sizes.yaml" in block]
    assert [line.split("#")[0].strip() for line in block.splitlines()[1:]] == FIGURES["commands"]("history")[:3]


TOPICS = [page for page in PAGES if blocks(page, "sh") and not page.name.startswith("tutorial-")]


@pytest.mark.parametrize("page", TOPICS, ids=lambda page: page.stem)
def test_a_pages_commands_run_in_order(page, folder):
    script = "\n".join(blocks(page, "sh"))
    script = re.sub(r"--profile slurm$", "--profile slurm -n", script, flags=re.MULTILINE)  # see workflow/test_slurm.py
    if "--out my_simulations" in script:
        shutil.rmtree("my_simulations")
    before = set(folder.rglob("*"))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    run = subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True)
    assert run.returncode == 0 and "Traceback" not in run.stderr, run.stdout + run.stderr
    assert set(folder.rglob("*")) > before or run.stdout
    for named in re.findall(r"results/\w+/report.html", script):
        assert any(folder.rglob(named))


@pytest.mark.parametrize("block", cases("yaml"))
def test_a_config_or_a_part_of_one_runs(block, folder):
    given = load_yaml(write(folder / "given.yaml", block))
    if "dinf_extract" in block:
        pytest.importorskip("dinf")
    config = merged(tiny() | given, FEW)
    if config["simulator"]["class_name"] in ("StdPopSim", "Scenarios"):  # these have nothing to infer
        config |= {"task": "tmrca", "processor": {"class_name": "pairwise_sfs", "num_pairs": 2}}
    if "simulator" in given and "folder" not in given["simulator"] and "prediction" not in given:
        for simulator in config["simulator"].get("scenarios", {"": config["simulator"]}).values():
            simulator["sequence_length"] = 10_000
    made = run_in_process(config, folder, report=False)
    assert json.loads((made["evaluate"] / "metrics.json").read_text())["n_test"] > 0
    if "prediction" in given:
        assert "\tok\t" in (made["predict"] / "predictions.tsv").read_text()


@pytest.mark.parametrize("block", [case for case in cases("python") if not case.id.startswith("plugins")])
def test_python_runs(block, folder):
    names = {}
    exec("from coalforge import Haplotypes\n" + block, names)
    results = [value for name, value in names.items() if name in ("h", "x", "table", "simulated", "observed", "edges")]
    results += [names["demography"].populations] if "demography" in names else []
    assert results and all(getattr(value, "n_sites", None) or len(value) for value in results)


def test_the_demes_file_shown_is_the_one_shipped():
    shipped = yaml.safe_load((REPOSITORY / "config/posterior/demes/split.yaml").read_text())
    shown = re.search(r"```yaml\n(.*?)```", (REPOSITORY / "docs/simulators.md").read_text(), re.DOTALL)[1]
    assert yaml.safe_load(shown) == {name: value for name, value in shipped.items() if name != "description"}
