"""How sparse the simulations get. Lost data looks like a sweep or a low mutation rate, so it is not predicted."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from coalforge.haplotypes import Haplotypes

GAP_FACTOR = 2
ACCESSIBLE_MARGIN = 0.1


def measure(h: Haplotypes) -> dict[str, Any]:
    """The labels that every region gets, simulated or real."""
    accessible = float(h.accessible_before(h.sequence_length)) / h.sequence_length
    return {"n_snps": h.n_sites, "longest_gap": h.longest_gap(), "accessible": accessible}


class Gap(NamedTuple):
    """A region's longest gap, as a share of its accessible bases, and in mean spacings of its SNPs."""

    share: float
    spacings: float

    @classmethod
    def of(cls, measured: dict[str, Any], length: int) -> Self:
        share = measured["longest_gap"] / max(measured["accessible"] * length, 1)
        return cls(share, share * (measured["n_snps"] + 1))


@dataclass
class Extremes:
    """The most accessible bases without a site, and the least accessible share, in any simulation."""

    longest_gap: int = 0
    least_accessible: float = 1.0

    def include(self, labels: dict[str, Any]) -> None:
        self.longest_gap = max(self.longest_gap, labels["longest_gap"])
        self.least_accessible = min(self.least_accessible, labels["accessible"])

    def status(self, labels: dict[str, Any]) -> str:
        if labels["accessible"] < self.least_accessible - ACCESSIBLE_MARGIN:
            return "masked"
        return "no_data" if labels["longest_gap"] > GAP_FACTOR * self.longest_gap else "ok"
