"""What simulations and a VCF must have in common."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sampling:
    """The individuals of each population, in order, their ploidy, and the length of a region."""

    populations: dict[str, int]
    ploidy: int
    sequence_length: int

    @property
    def n_haplotypes(self) -> int:
        return self.ploidy * sum(self.populations.values())


@dataclass(frozen=True)
class Needs:
    """What a processor needs of its data. `trees` means true trees, which no VCF has."""

    phase: bool = False
    ancestral: bool = False
    trees: bool = False
