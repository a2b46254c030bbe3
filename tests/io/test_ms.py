import gzip

import numpy as np
import pytest

from coalforge.core.errors import InputError
from coalforge.io.ms import read_ms, survey

FIRST = "//\nsegsites: 3\npositions: 0.1000 0.2900 0.7500\n010\n110\n001\n000\n\n"
CLEAN = "ms 4 2 -t 5 -r 2 100\n11 22 33\n\n" + FIRST + "//\nsegsites: 0\n\n"


def read(tmp_path, text, name="a.ms", **options):
    path = tmp_path / name
    path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return list(read_ms(path, **options))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ms", CLEAN),
        ("a.ms.gz", CLEAN),
        ("a.ms", "\ufeff" + CLEAN.replace("\n", " \r\n")),
        ("a.ms", CLEAN.replace("ms 4 2 -t 5 -r 2 100", "./discoal 4 2 100 -t 5 -r 2")),
        ("a.ms", CLEAN.replace("ms 4", "/my tools/ms 4")),
        ("a.ms", CLEAN.replace("ms 4", "msms -N 1000 -ms 4")),
        ("a.ms", CLEAN.replace("//\n", "//\t5.0\n[40]((1:0.1,2:0.1):0.2,(3:0.2,4:0.2):0.1);\ntime:\t1\t2\n")),
        ("a.ms", CLEAN.replace("\n\n//\nsegsites: 0", "\nms 4 1 -t 5 -r 2 1e2\n1 0 1\n\n//\nsegsites: 0")),
    ],
)
def test_forms_of_one_file(tmp_path, name, text):
    first, second = read(tmp_path, text, name)
    assert first.genotypes.T.tolist() == [[0, 1, 0], [1, 1, 0], [0, 0, 1], [0, 0, 0]]
    assert first.positions.tolist() == [10, 29, 75]
    assert (second.n_sites, second.n_haplotypes, second.sequence_length) == (0, 4, 100)
    assert survey(tmp_path / name)[0] == 2


def test_no_command_line(tmp_path):
    (second,) = read(tmp_path, CLEAN.partition("\n\n")[2], sequence_length=1000, start=1)
    assert (second.n_sites, second.n_haplotypes, second.sequence_length) == (0, 4, 1000)


@pytest.mark.parametrize(
    ("positions", "expected"), [("0 0.0 0.001", [0, 1, 2]), ("0.5 0.5 1", [50, 51, 99]), ("0.99 1 1", [97, 98, 99])]
)
def test_every_site_gets_its_own_base(tmp_path, positions, expected):
    h = read(tmp_path, CLEAN.replace("0.1000 0.2900 0.7500", positions))[0]
    np.testing.assert_array_equal(h.positions, expected)


@pytest.mark.parametrize("command", ["ms 4 1 -t 1 -r 1 100 -I 3 2 0 2 1.0", "discoal 4 1 100 -t 1 -p 3 2 0 2"])
def test_populations(tmp_path, command):
    (h,) = read(tmp_path, f"{command}\n1 2\n{FIRST}", ploidy=2)
    assert h.sampling.populations == {"pop_0": 1, "pop_2": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("000\n\n", ""), "replicate 1: expected 4 haplotypes"),
        (CLEAN.replace("000\n\n", "00\n"), "cut off"),
        (CLEAN.replace(" 0.7500", ""), "segsites is 3, but 2"),
        (CLEAN.replace("segsites: 0", ""), "replicate 2: no segsites"),
        (CLEAN.replace("110", "120"), "other than 0 and 1"),
        (CLEAN.replace(" -r 2 100", ""), "give sequence_length"),
        (CLEAN.replace("0.7500", "75"), "fractions of the locus"),
        (CLEAN.replace(" -r 2 100", " -r 2 2"), "do not fit in 2 bases"),
        ("a table\n", "holds no replicate"),
    ],
)
def test_bad_files_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"a.ms.*{message}"):
        read(tmp_path, text)


def test_cut_gzip(tmp_path):
    (tmp_path / "a.ms.gz").write_bytes(gzip.compress(CLEAN.encode())[:-12])
    with pytest.raises(InputError, match="a.ms.gz.*truncated"):
        survey(tmp_path / "a.ms.gz")


PARTIAL = "\n1 2\n\n//\nsegsites: 4\npositions: 0.045455 0.500000 0.500000 0.700000\n1011\n0010\n0110\n0000\n"
ALL = [(45, 1), (500, 1), (501, 3), (700, 1)]


@pytest.mark.parametrize(
    ("flags", "sites"),
    [
        ("-ws 0 -c 0.8", [(45, 1), (500, 1), (700, 1)]),
        ("-ws 0 -Pc 0.6 0.9 -Px 0.5 0.5", [(45, 1), (500, 1), (700, 1)]),
        ("-wd 0 -c 0.3 -x 0.0454545454", ALL[1:]),
        ("-ws 0 -c 0.8 -x 0.2", ALL),
        ("-ws 0 -c 0.8 -h", ALL),
        ("-ws 0 -c 0.8 -Px 0.4 0.6", ALL),
        ("-ls 0 10 -c 0.8", ALL),
        ("-ws 0 -x 0.5", ALL),
    ],
)
def test_the_site_that_discoal_adds_for_a_partial_sweep_is_left_out_and_no_other(tmp_path, flags, sites):
    (h,) = read(tmp_path, f"discoal 4 1 1000 -t 5 {flags}{PARTIAL}")
    assert list(zip(h.positions, h.derived_counts(), strict=True)) == sites
