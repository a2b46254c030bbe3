import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from coalforge.pipeline.chunking import Chunks, chunk_range, default_size, n_window_chunks

ranges = st.tuples(st.integers(0, 60), st.integers(1, 25)).map(lambda pair: (pair[0], sum(pair)))


@given(st.lists(ranges, max_size=6), st.integers(1, 70), st.integers(1, 30))
def test_pieces_tile_the_range_and_no_simulation_is_made_twice(existing, n, size):
    with tempfile.TemporaryDirectory() as name:
        for start, stop in existing:
            Path(name, f"{start}-{stop}.chunk").touch()
        pieces = list(Chunks(Path(name)).cover(0, n, size))
        assert [i for piece in pieces for i in range(piece.start, piece.stop)] == list(range(n))
        held = {i for pair in existing for i in range(*pair)}
        for path, start, stop in pieces:
            assert chunk_range(path)[0] <= start < stop <= chunk_range(path)[1]
            assert path.exists() or (held.isdisjoint(range(start, stop)) and stop - start <= size)


def test_the_default_chunk_keeps_every_core_busy_and_the_plan_small():
    assert default_size(6000, 100_000, local_cores=8) == 750
    assert default_size(1000, 10_000_000, local_cores=2) == 167
    assert default_size(1_000_000, 10_000_000, local_cores=None) == 1000
    assert default_size(3, 10**10, local_cores=64) == 1


def test_shares_of_windows_grow_with_the_root_of_the_vcf():
    assert [n_window_chunks(size) for size in (1, 10**6, 10**8, 10**10, 10**12)] == [1, 1, 10, 100, 200]
