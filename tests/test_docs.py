"""The manual says what the code does."""

import importlib.util
import re
import runpy
import tomllib
from pathlib import Path

import pytest
import yaml

from coalforge import InputError, tasks
from coalforge.cli import GENOME_KEYS
from coalforge.cli.predict import KEYS
from coalforge.pipeline.config import merged, parse_experiment, read_experiment
from workflows import REPOSITORY, planned

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def test_the_reference_is_up_to_date():
    script = runpy.run_path(REPOSITORY / "docs/make_reference.py")
    assert script["PAGE"].read_text() == script["page"](), "run python docs/make_reference.py"
    assert "| None |" not in script["page"](), "a key has no description"


def test_predict_has_a_flag_for_each_prediction_key():
    keys = {
        key for task in map(tasks.get, tasks.names()) if task.learns for key in task.prediction_settings.model_fields
    }
    assert set(GENOME_KEYS | KEYS) == keys - {"vcf", "truth"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_exist(page):
    text = page.read_text()
    for link, _, anchor in re.findall(r"\]\((?!http)([^)#]*)(#([^)]*))?\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    for path in re.findall(r"(?<![\w/.])((?:config|benchmarks|tests|envs|profiles)/[\w/.-]+\.(?:yaml|py|txt))", text):
        assert (REPOSITORY / path).exists(), path
    for module in re.findall(r"-m (benchmarks[\w.]*)", text):
        assert importlib.util.find_spec(module), module


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


def test_every_page_that_the_code_names_exists():
    sources = [path for own in ("workflow", "config", "benchmarks") for path in (REPOSITORY / own).rglob("*.*")]
    texts = [path.read_text() for path in sources if path.suffix in (".py", ".yaml", ".j2", ".html")]
    named = set(re.findall(r"docs/[\w-]+\.md", "\n".join([*texts, (REPOSITORY / "CHANGELOG.md").read_text()])))
    assert named and [name for name in named if not (REPOSITORY / name).exists()] == []


def test_the_conda_environment_has_the_tested_version_of_each_dependency():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    needed = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"] if not line.startswith("snakemake")}
    tested = [line.partition(" ;")[0] for line in (REPOSITORY / "envs/constraints.txt").read_text().splitlines()]
    pins = yaml.safe_load((REPOSITORY / "envs/coalforge.yaml").read_text())["dependencies"][-1]["pip"]
    assert pins == [pin for pin in tested if pin.partition("==")[0] in needed] and len(pins) == len(needed)


def test_the_walk_through_meets_each_message_and_arrives_at_the_shipped_config(tmp_path, monkeypatch):
    (tmp_path / "config").symlink_to(REPOSITORY / "config")
    monkeypatch.chdir(tmp_path)
    text = (REPOSITORY / "docs/posterior.md").read_text()
    config = yaml.safe_load(re.search(r"```yaml\n(.*?)```", text, re.DOTALL)[1])
    for message, line in re.findall(r"^\| `(.*?)` \| `(.*?)` \|", text, re.MULTILINE):
        with pytest.raises(InputError, match=message):
            planned(config)
        config = merged(config, yaml.safe_load(line))
    assert (
        parse_experiment(config).as_config() == read_experiment(Path("config/posterior/field_study.yaml")).as_config()
    )
