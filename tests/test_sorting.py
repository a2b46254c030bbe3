from collections import Counter

import numpy as np
import pytest

from coalforge import InputError, sorting

NAMES = [name for name in vars(sorting) if "sort" in name]


def correlation(rows, i, j):
    if i == j:
        return 1
    return 0 if rows[i].std() == 0 or rows[j].std() == 0 else np.corrcoef(rows[i], rows[j])[0, 1]


def falling(scores):
    return sorted(range(len(scores)), key=lambda i: -round(scores[i], 12))


@pytest.fixture(params=range(6))
def matrix(request):
    """With repeated, constant and complementary rows and columns, so that ties are many."""
    rng = np.random.default_rng(request.param)
    core = np.pad(rng.integers(2, size=(4, 5)), [(0, 1), (1, 0)])
    return np.vstack([core, 1 - core])[rng.integers(10, size=11)][:, rng.integers(6, size=13)].astype(np.int8)


def test_by_sums(matrix):
    np.testing.assert_array_equal(sorting.daf_sorting(matrix), matrix[:, falling(matrix.sum(axis=0))])
    np.testing.assert_array_equal(sorting.freq_sorting(matrix), matrix[falling(matrix.sum(axis=1))])


def test_by_correlation(matrix):
    rows, columns = range(matrix.shape[0]), range(matrix.shape[1])
    anchor = falling([sum(correlation(matrix, i, j) for j in rows) for i in rows])[0]
    rest = [i for i in falling([correlation(matrix, anchor, j) for j in rows]) if i != anchor]
    np.testing.assert_array_equal(sorting.corr_sorting(matrix), matrix[[anchor, *rest]])
    order = falling([sum(correlation(matrix.T, i, j) ** 2 for j in columns) for i in columns])
    np.testing.assert_array_equal(sorting.pcc_column_sort_numba(matrix), matrix[:, order])


def test_by_groups(matrix):
    columns = list(map(tuple, matrix.T))
    counts = Counter(columns)
    order = sorted(range(len(columns)), key=lambda i: (-counts[columns[i]], columns.index(columns[i])))
    frequencies = [count / len(columns) for _, count in counts.most_common()]
    reordered, found_order, groups, found_frequencies = sorting.haplotype_freq_sorting(matrix)
    assert found_order.tolist() == order == [column for group in groups for column in group]
    assert found_frequencies.tolist() == frequencies == [len(group) / len(columns) for group in groups]
    np.testing.assert_array_equal(reordered, matrix[:, order])

    distances = (matrix != reordered[:, :1]).sum(axis=0)
    order.sort(key=lambda i: (-counts[columns[i]], distances[i]))
    reordered, found_frequencies = sorting.haplotype_freq_sorting_hamming(matrix)
    np.testing.assert_array_equal(reordered, matrix[:, order])
    assert found_frequencies.tolist() == frequencies


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32])
@pytest.mark.parametrize("shape", [(300, 3), (1, 1), (0, 4), (4, 0)])
def test_the_result_is_a_copy_of_the_same_shape_and_type(name, dtype, shape):
    matrix = np.random.default_rng(0).integers(2, size=shape).astype(dtype)
    matrix.flags.writeable = False
    result = getattr(sorting, name)(matrix)
    result = result[0] if isinstance(result, tuple) else result
    assert (result.shape, result.dtype, result.sum()) == (shape, dtype, matrix.sum())
    assert not np.shares_memory(result, matrix)


def test_other_values_are_refused():
    with pytest.raises(InputError, match="0 and 1, found -1"):
        sorting.corr_sorting([[0, -1], [1, 1]])
