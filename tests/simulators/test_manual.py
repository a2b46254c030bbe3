"""The examples in docs/simulators.md are valid."""

import re
from pathlib import Path

import pytest
import yaml

from coalforge import simulators

REPOSITORY = Path(__file__).parents[2]
MANUAL = (REPOSITORY / "docs/simulators.md").read_text(encoding="utf-8")
EXAMPLES = [yaml.safe_load(text) for text in re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)]
BLOCKS = [example["simulator"] for example in EXAMPLES if "simulator" in example]


@pytest.mark.parametrize("block", [block for block in BLOCKS if "folder" not in block], ids=lambda b: b["class_name"])
def test_each_block_can_be_planned(block, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    assert sum(scenario.n_simulations for scenario in simulators.build(block).scenarios(100)) == 100


def test_the_demes_file_shown_is_the_one_shipped():
    shipped = yaml.safe_load((REPOSITORY / "config/posterior/demes/split.yaml").read_text())
    assert EXAMPLES[0] == {name: value for name, value in shipped.items() if name != "description"}
