"""Real files, against counts that scikit-allel gave for them."""

import numpy as np
import pytest

from coalforge import Haplotypes, InputError
from coalforge.genomes import flaws
from coalforge.haplotypes import Needs
from coalforge.io.genetic_map import read_genetic_map
from vcf_files import genome


def derived_copies(h, start, pos):
    return h.derived_counts()[h.positions == pos - 1 - start].item()


def test_lct(outside):
    with genome(outside("data/lct/CEU.vcf.gz"), needs=Needs(True, True)) as g:
        dropped = {"monomorphic": 47_899, "ancestral_unknown": 92 + 34, "hidden": 14}
        assert g.site_counts == {"read": 54_666, "kept": 6641 - 14, "dropped": dropped}
        h = g.region("2", 136_558_646, 136_658_646)
    assert (h.n_sites, derived_copies(h, 136_558_646, 136_608_646)) == (261, 146)


@pytest.mark.parametrize(
    ("file", "start", "population", "expected"),
    [
        ("lct/four_populations", 136_558_646, "TSI", (214, 386, 6.522e-4)),
        ("lct/four_populations", 136_558_646, "YRI", (216, 635, 8.439e-4)),
        ("edar/HGDP", 108_847_145, "EastAsia", (140, 406, 3.242e-4)),
        ("edar/HGDP", 108_847_145, "Africa", (126, 733, 1.065e-3)),
    ],
)
def test_diversity(outside, file, start, population, expected):
    path = outside(f"data/{file}.vcf.gz")
    region = f"chr2:{start + 1}-{start + 100_000}"
    h = Haplotypes.from_vcf(path, region, population_map=path.with_name("populations.tsv"), population=population)
    n, counts = h.n_haplotypes, h.derived_counts()
    pi = (2 * counts * (n - counts)).sum() / (n * (n - 1)) / 100_000
    assert (n, h.n_sites, pi) == (*expected[:2], pytest.approx(expected[2], 1e-3))


def test_the_gap_at_edar_is_masked(outside):
    edar = outside("data/edar")
    with genome(edar, accessible=edar / "accessible.bed", recombination_map=edar / "map.decode.txt") as g:
        status = g.windows(100_000, 100_000).set_index("start").status
    assert set(status.loc[108_000_000:109_600_000]) == {"ok"} and set(status.loc[109_800_000:]) == {"masked"}


def test_hapmap_and_shapeit_agree(outside):
    x = np.linspace(135_545_422, 137_594_749, 1000)
    hapmap, shapeit = (read_genetic_map(outside(f"data/lct/map.{n}")) for n in ("hapmap.txt", "shapeit.gmap"))
    cm = hapmap.centimorgans("2", x)
    np.testing.assert_array_equal(cm, shapeit.centimorgans("2", x))
    assert cm[-1] - cm[0] == pytest.approx(1.246, abs=5e-4)


@pytest.mark.parametrize(
    ("name", "read", "not_snp", "phased"),
    [("a_gambiae", 894, 0, False), ("c_elegans", 2958, 0, False), ("p_infestans", 22_031, 2438 - 85, True)],
)
def test_untidy_species(outside, name, read, not_snp, phased):
    """85 of the records that scikit-allel takes for indels hold a SNP too."""
    with genome(outside(f"data/nonhuman/{name}.vcf.gz"), ploidy=2) as g:
        assert (g.site_counts["read"], g.site_counts["dropped"].get("not_snp", 0)) == (read, not_snp)
        assert g.is_phased() == phased


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("complexfile_passed_000", "the records of '1' resume at 30923"),
        ("passed_body_alt", (26, 3)),
        ("passed_body_chrom", (5, 5)),
        ("passed_body_filter", (6, 2)),
        ("passed_body_pos", (3, 2)),
        ("passed_body_samples", (6, 2)),
        ("passed_fileformat_header_000", "has no samples"),
        ("passed_ploidy_000", "'HG00096' has ploidy 3"),
        ("passed_ploidy_001", "'HG00097' has ploidy 3"),
    ],
)
def test_valid_files_of_the_specification(outside, name, outcome):
    opened = genome(outside(f"data/vcf-spec/{name}.vcf"))
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome), opened:
            pass
    else:
        with opened as g:
            assert (g.site_counts["read"], g.site_counts["kept"]) == outcome


def test_people_who_share_a_short_region_are_no_duplicates(outside):
    with genome(outside("data/lct/four_populations.vcf.gz")) as found:
        assert not flaws.duplicated_samples(found, found.specimen())
    with genome(outside("data/nonhuman/p_infestans.vcf.gz")) as found:
        assert "'DDR7602' and 'LBUS5'" in flaws.duplicated_samples(found, found.specimen())
