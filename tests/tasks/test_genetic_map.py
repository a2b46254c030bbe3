import numpy as np
import pandas as pd
import pytest

from coalforge import InputError, simulators
from coalforge.core.priors import parse_prior
from coalforge.genomes.settings import Use
from coalforge.io.genetic_map import read_genetic_map
from coalforge.tasks.posterior.genetic_map import WindowRates, lay_windows, write_maps
from coalforge.tasks.windows import Window
from vcf_files import genome, own_vcf, simulate, write

PRIOR = {"log_uniform": [1e-11, 1e-5]}


def test_a_map_averages_its_windows_and_gives_a_gap_the_mean_rate(tmp_path):
    starts, rates = np.array([0, 5000, 90_000]), np.array([1, 3, 7]) * 1e-8
    write_maps(
        tmp_path, "map.txt", pd.DataFrame({"chrom": "1", "start": starts, "end": starts + 10_000, "rate": rates})
    )
    edges = [0, 5000, 10_000, 15_000, 90_000, 100_000]
    for name in ("map.txt", "relate/1.txt"):
        lengths = np.diff(read_genetic_map(tmp_path / name).centimorgans("1", edges))
        assert lengths == pytest.approx([0.005, 0.01, 0.015, 0.3, 0.07])
    assert (tmp_path / "relate/1.txt").read_text().startswith("pos COMBINED_rate Genetic_Map\n1 1 0\n")


def test_the_level_is_right_where_the_wide_prior_would_raise_it_and_a_hole_dilutes_its_window():
    rng, rates = np.random.default_rng(1), WindowRates({"recombination_rate": parse_prior(PRIOR)}, 10)
    draws = 1e-8 * np.exp(rng.normal(size=(1000, 1, 1)) + rng.normal(size=(1000, 300, 1))).clip(1e-3, 1e3)
    assert draws.mean() > 2e-8
    spread = rates.add([Window("1", 20 * i, 20 * i + 20, 5, "ok", {}) for i in range(1000)], draws.copy())
    np.testing.assert_allclose(spread, draws / 2)
    assert rates.table()["rate"].mean() / 0.5e-8 == pytest.approx(1, abs=0.15)


def test_windows_and_their_flanks_lie_on_the_visible_bases(tmp_path):
    kept = [(0, 2500), (5000, 6200), (40_000, 41_000), (70_000, 70_500)]
    mask = write(tmp_path / "mask.bed", "".join(f"1\t{start}\t{end}\n" for start, end in kept))
    visible = np.concatenate([np.arange(*own) for own in kept])
    vcf = write(tmp_path / "a.vcf", own_vcf(simulate(length=80_000)))
    with genome(vcf, accessible=mask, use=Use(sequence_length=5000)) as found:
        edges = lay_windows(found, 1000, 1000)[["start", "end"]].to_numpy()
        assert edges.tolist() == [[0, 1000], [1000, 2000], [2000, 5500], [5200, 6200], [40_000, 41_000]]
        assert lay_windows(found, 4500, 4500)["status"].tolist() == ["ok", "ok"]
        assert lay_windows(found, 2000, 4500)["status"].tolist() == ["ok", "masked"]
        whole = found.region("1", 0, 80_000).usable()
        for rows in (slice(None), slice(2, 4), slice(4, 5)):
            h, spans = found.flanked("1", edges[rows], 2000)
            for start, span in zip(edges[rows, 0], spans, strict=True):
                first, window = np.searchsorted(visible, start) - 2000, h.window(*span)
                places = np.searchsorted(visible, whole.positions) - first
                inside = (places >= 0) & (places < 5000)
                assert window.sequence_length == 5000 and window.positions.tolist() == places[inside].tolist()
                assert window.genotypes.tolist() == whole.genotypes[inside].tolist()
                assert window.seen_bases() == pytest.approx(len(visible[max(first, 0) : first + 5000]), rel=0.05)


def test_the_simulated_rate_is_that_of_the_middle():
    simulator, rng = simulators.build({"class_name": "Hotspots"}), np.random.default_rng(1)
    landscapes = [simulator.landscape(1e-8, rng) for _ in range(20)]
    assert [own.slice(20_000, 30_000).mean_rate * 1e8 for own in landscapes] == pytest.approx([1] * 20)
    assert np.ptp([np.log10(own.slice(0, 10_000).mean_rate) for own in landscapes]) > 1
    with pytest.raises(InputError, match="needs a prior"):
        simulators.build({"class_name": "Hotspots", "recombination_rate": 1e-8})
