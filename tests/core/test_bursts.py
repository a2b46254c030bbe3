import pytest

from coalforge.core import bursts


@pytest.mark.parametrize(("seconds", "ahead"), [(60, bursts.MOST), (-1, 1)])
def test_all_items_come_in_order_and_slow_ones_are_not_held(monkeypatch, seconds, ahead):
    monkeypatch.setattr(bursts, "SECONDS", seconds)
    made = []
    items = bursts.in_bursts(made.append(i) or i for i in range(100))
    assert next(items) == 0 and len(made) == ahead
    assert list(items) == list(range(1, 100))
