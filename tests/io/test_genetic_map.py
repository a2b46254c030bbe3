import numpy as np
import pytest

from coalforge import InputError
from coalforge.io.genetic_map import read_genetic_map
from vcf_files import write

# 2 cM/Mb from 1 to 2 Mb, a flat stretch, then 0.5 cM/Mb up to 4 Mb.
HAPMAP = "chr2 1000000 2 7\nchr2 2000000 0 9\nchr2 3000000 0.5 9\nchr2 4000000 0.3 9.5\n"
IMPUTE = HAPMAP.replace("chr2 ", "")
SHAPEIT = "1000000 2 7\n2000000 2 9\n3000000 2 9\n4000000 2 9.5\n"
DECODE = "chr2 1000000 2000000 2 9\nchr2 2000000 3000000 0 9\nchr2 3000000 4000000 0.5 9.5\n"
WITH_CM = {
    "HapMap": "Chromosome Position(bp) Rate(cM/Mb) Map(cM)\n" + HAPMAP,
    "HapMap, bare": HAPMAP,
    "HapMap, numbers only": HAPMAP.replace("chr", ""),
    "HapMap, unsorted": "".join(reversed(HAPMAP.splitlines(True))),
    "Eagle": "chr position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n" + HAPMAP,
    "IMPUTE": "position COMBINED_rate(cM/Mb) Genetic_Map(cM)\n" + IMPUTE,
    "IMPUTE, bare": IMPUTE,
    "PLINK": "2 . 7 1000000\n2 rs1 9 2000000\n2 . 9 3000000\n2 . 9.5 4000000\n",
    "PLINK, numbered": "2 1 7 1000000\n2 2 9 2000000\n2 3 9 3000000\n2 4 9.5 4000000\n",
    "PLINK bim": "2 a 7 1000000 A C\n2 b 9 2000000 A C\n2 c 9 3000000 A C\n2 d 9.5 4000000 A C\n",
    "SHAPEIT": "pos chr cM\n" + SHAPEIT,
    "SHAPEIT, bare": SHAPEIT,
    "SHAPEIT, joined files": "pos chr cM\n1 1 0\n1000000 1 1\npos chr cM\n" + SHAPEIT,
    "deCODE": "# averaged\nChr Begin End cMperMb cM\n" + DECODE,
    "deCODE, bare": DECODE,
}
RATES = "chr2,1000000,2000000,2\nchr2,2000000,3000000,0\nchr2,3000000,4000000,0.5\n"
RATES_ONLY = {
    "intervals": "chr,start,end,cm_mb\n" + RATES,
    "intervals, bare": RATES,
    "intervals, one-based": RATES.replace("2,2000000", "2,2000001").replace("2,3000000", "2,3000001"),
    "points": "chr pos rate\n2 1000000 2\n2 2000000 0\n2 3000000 0.5\n2 4000000 0\n",
}


@pytest.mark.parametrize("form", WITH_CM | RATES_ONLY)
def test_every_form_gives_the_same_positions(tmp_path, form):
    genetic_map = read_genetic_map(write(tmp_path / "map.txt", (WITH_CM | RATES_ONLY)[form]))
    pos = np.array([999_999, 1e6, 1.5e6, 2.5e6, 3.5e6, 4e6, 4_000_002])
    expected = np.array([np.nan, 0, 1, 2, 2.25, 2.5, np.nan]) + (7 if form in WITH_CM else 0)
    np.testing.assert_allclose(genetic_map.centimorgans("2", pos - 1), expected, rtol=0, atol=1e-12)


def test_a_map_without_chromosomes_serves_one_contig(tmp_path):
    content = WITH_CM["IMPUTE"]
    genetic_map = read_genetic_map(write(tmp_path / "map.txt", content))
    genetic_map.require("7")
    with pytest.raises(InputError, match="cannot serve both '7' and '8'"):
        genetic_map.require("8")
    write(tmp_path / "maps/README", "From the project's site")
    for name in ("chr7", "chrX"):
        write(tmp_path / f"maps/genetic_map_{name}_combined_b37.txt", content)
    assert list(read_genetic_map(tmp_path / "maps").points) == ["chr7", "chrX"]
    with pytest.raises(InputError, match="a second map of 'chr7'"):
        read_genetic_map([tmp_path / "maps", write(tmp_path / "chr7.txt", content)])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SHAPEIT.replace("9.5", "8.5"), "line 4: cM falls"),
        (RATES.replace(",0\n", ",-1\n"), "line 2: cM falls"),
        ("2 a 0 1000\n2 b 0 2000\n", "never rises, as when PLINK"),
        ("1 a 0 1000\n1 b 1 2000000\n2 a 0 1000\n2 b 0 2000\n", "never rises on '2'"),
        ("2 a 0.07 1000000\n2 b 0.08 2000000\n", "0.01 cM/Mb.*Morgans"),
        ("chr start end rate\n2 0 1000000 1e-8\n", "rates per base"),
        ("2 a 1000 1000\n2 b 2000 2000\n", "base pairs in the cM column"),
        (SHAPEIT.replace(" 2 ", " 3 "), "has no contig '2'; it has '3'"),
        ("pos;chr;cM\n1;2;0,5\n9;2;0,7\n", "line 2: expected a number, found '0,5'. Write a decimal point"),
        ("pos chr cM\n1 2 0\n9 2 NA\n", "line 3: expected a number, found 'NA'"),
        ("pos chr cM\n1 2 0\n9 2 inf\n", "line 3: expected a number"),
        ("pos chr cM\n1 2 0\n9 2\n", "line 3: expected a number in column 3"),
        ("Mb chr Morgans\n1 2 0\n", "line 1: cannot tell the columns"),
        (RATES.replace("2,3000000", "2,3500000"), "line 3: no rate is given between"),
        (RATES.replace("2,3000000", "2,2500000"), "line 3: .*overlaps"),
        (DECODE.replace("2 9\n", "2 7\n").replace("9.5", "9"), "cM is at each interval's start"),
    ],
)
def test_faulty_maps(tmp_path, content, message):
    with pytest.raises(InputError, match=f"map.txt.*{message}"):
        read_genetic_map(write(tmp_path / "map.txt", content)).require("2")
