"""Each task's report in a real browser, with names that could be taken for markup, shell or a path."""

import gzip
import shutil

import pandas as pd
import pytest
from matplotlib.figure import Figure

from browser import opened
from coalforge.core import files
from coalforge.pipeline.config import parse_experiment
from coalforge.pipeline.plan import Plan
from coalforge.pipeline.stages.publish import Publish
from coalforge.pipeline.store import Store
from coalforge.report import figures
from coalforge.report.page import write_report
from coalforge.tasks.card import Card
from coalforge.tasks.results import Results
from coalforge.tasks.tables import read_table, write_table
from workflows import VCF, run_in_process, run_snakemake, tiny

NAME = "../<b>a;touch b|c 'd' \"e\" $f$ `g` {h}"
CONTIG = "../a|b;c'\"$x^$"
SAMPLE = '<script>alert(0)</script> "a";..'
TASKS = {
    "posterior": tiny(prediction={"step": 200_000}),
    "sweeps": {
        "task": "sweeps",
        "simulator": {"class_name": "Sweeps", "samples": {"pop": 4}, "sequence_length": 100_000, "demography": 5000},
        "processor": {"class_name": "sweep_statistics", "stats": ["pi", "h12"], "windows": 20_000, "step": 20_000},
        "dataset": {"n_simulations": 60, "train_ratio": 0.7, "validation_ratio": 0.3},
        "prediction": {"step": 200_000, "call_threshold": 0.01},
    },
    "tmrca": {
        "task": "tmrca",
        "simulator": {"class_name": "Constant", "samples": {"pop": 4}, "sequence_length": 100_000},
        "processor": {"class_name": "pairwise_sfs"},
        "dataset": {"n_simulations": 30, "train_ratio": 0.7, "validation_ratio": 0.3},
        "prediction": {"pairs": "within_individuals"},
    },
}

pytestmark = pytest.mark.xdist_group("reports")


@pytest.fixture(scope="module", params=TASKS)
def run(request, tmp_path_factory):
    """The config, and its results."""
    folder = tmp_path_factory.mktemp("a b")
    text = gzip.decompress(VCF.read_bytes()).decode().replace("chr1", CONTIG).replace("tsk_", SAMPLE)
    (vcf := folder / "a b;c'.vcf").write_text(text)
    config = TASKS[request.param] | {"name": NAME, "training": {"max_epochs": 2}}
    config["prediction"] = config["prediction"] | {"vcf": str(vcf)}
    return config, run_in_process(config, folder)


def test_names_stay_text_in_the_page_and_the_tables(run):
    _, results = run
    assert set(read_table(results / "predictions.tsv")["chrom"]) == {CONTIG}
    with opened(results / "report.html") as page:
        assert page.inner_text("h1") == NAME
        titles = page.locator("h2").all_inner_texts()
        assert titles[0] == "Your data do not resemble the simulations" or "No mismatch found" in titles[:2]
        assert SAMPLE in page.inner_text("body") and page.locator("script, b").count() == 0


def test_every_result_is_declared_before_the_run(run):
    config, results = run
    declared = Plan(parse_experiment(config), Store(results.with_name("store"))).get(Publish).declared()
    found = {path for path in files.below(results) if path.parent.name not in ("figures", "logs")}
    assert found == set(declared[:-1])


def test_each_track_is_a_bedgraph_of_its_column(run):
    config, results = run
    column = {"posterior": "mutation_rate_median", "sweeps": "p_sweep", "tmrca": "tmrca_median"}[config["task"]]
    windows = read_table(results / "predictions.tsv").dropna(subset=column)
    track = pd.read_table(results / f"{column}.bedgraph", skiprows=1, header=None, names=[*windows][:3] + [column])
    assert len(track) > 5 and list(track[column]) == pytest.approx(list(windows[column]), rel=1e-4)
    assert list(track["start"] + track["end"]) == list(windows["start"] + windows["end"])


def test_names_stay_text_in_the_shell_and_the_paths(run):
    config, results = run
    folder = results.parents[1]
    assert results.name == "..%2F%3Cb>a;touch b|c 'd' \"e\" $f$ `g` %7Bh%7D"
    shutil.rmtree(results)
    before = set(folder.iterdir())
    assert "rule publish" in run_snakemake(config, folder)
    assert (results / "report.html").exists()
    assert {path.name for path in set(folder.iterdir()) - before} == {"experiment.yaml", ".snakemake"}


@pytest.mark.parametrize(("length", "words"), [(1_437_500_000, "2,875"), (499_900_000, "1,000"), (625_000, "1.25")])
def test_the_genomes_length_is_written_out(length, words):
    axes = Figure().subplots()
    figures.GenomeAxis(pd.DataFrame({"chrom": ["1", "2"], "start": 0, "end": length})).label(axes)
    assert axes.get_xlabel() == f"2 contigs, {words} Mb in all"


def test_the_report_stays_small_with_300_000_windows(run, tmp_path):
    config, results = run
    folder = shutil.copytree(results, tmp_path / "predictions")
    few = read_table(results / "predictions.tsv").query("status == 'ok'")
    width = few["end"].iloc[0] - few["start"].iloc[0]
    many = few.sample(300_000, replace=True, random_state=1).reset_index(drop=True)
    many = many.assign(chrom=(many.index // 10_000).astype(str), start=many.index % 10_000 * width)
    many = many.assign(end=many["start"] + width)
    # Only the real windows have draws, and the report shows those of the middle one.
    write_table(folder / "predictions.tsv", [many[:150_000], few, many[150_000:]])
    experiment = parse_experiment(config)
    drawn = Results(Card.load(results / "model"), folder, experiment.prediction, experiment.simulator, results)
    with figures.style():
        write_report(tmp_path, "many", "", experiment.task.sections(drawn))
    assert (tmp_path / "report.html").stat().st_size < 3_000_000
    with opened(tmp_path / "report.html") as page:
        assert f"of {len(few) + len(many):,}" in page.inner_text("body")
