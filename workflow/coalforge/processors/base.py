"""What every processor is: a function from one region to one array.

A user's class inherits from `BaseProcessor`, where all names but a few are free. The library calls `Processor`, which
the built-in ones are, and which `Plugin` puts around a user's.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from coalforge.core import plugins
from coalforge.core.errors import InputError
from coalforge.core.parts import Part
from coalforge.haplotypes import Arrays, Haplotypes, Needs, Sampling
from coalforge.haplotypes.sampling import GIVE_ANCESTRAL

if TYPE_CHECKING:
    import tskit


class BaseProcessor(Part):
    """Inherit from this, list your keys in `default_config`, and write `__call__(self, ts)`.

    `ts` is made from the genotypes, in training and in prediction alike, unless `needs_trees` is true.
    The names with an underscore are the workflow's; all others are free for your keys and methods.
    """

    needs_trees: ClassVar[bool] = False
    # Nothing is known of a user's processor, so by default it is taken to need both.
    needs_phase: ClassVar[bool] = True
    needs_ancestral: ClassVar[bool] = True
    # Whether the features allow for the bases that a mask hides, and so do not take them for bases with no SNP.
    reads_mask: bool = False
    # What the axes of the output mean. A network lists the layouts that it reads.
    output_layout: str = "any"
    default_network: str = "MLP"

    def __call__(self, ts: Any) -> Any:
        raise InputError(f"{type(self).__name__} must define __call__(self, ts)")


class BaseHaplotypeProcessor(BaseProcessor):
    """A processor that reads packed haplotypes, as the built-in ones do. Write `compute(self, h)`."""

    def compute(self, h: Haplotypes) -> np.ndarray:
        """The array for `h`, which holds only usable sites and no missing call."""
        raise NotImplementedError

    def __call__(self, ts: "tskit.TreeSequence | Haplotypes") -> np.ndarray:
        return np.asarray(self.compute(self._usable(ts)), np.float32)

    def _usable(self, data: "tskit.TreeSequence | Haplotypes") -> Haplotypes:
        h = data if isinstance(data, Haplotypes) else Haplotypes.from_tree_sequence(data)
        as_processor(self).require(h.phased, h.polarised)
        return h.segregating().filled()


class Processor(BaseHaplotypeProcessor):
    """All that the library asks of a processor.

    A region becomes a network's input in two steps: `store` sees the region alone, and `features` also has the tables
    that `make_tables` took from the training split.
    """

    def needs(self) -> Needs:
        return Needs(self.needs_phase, self.needs_ancestral, self.needs_trees)

    def require(self, phased: bool, polarised: bool) -> None:
        """Refuse data that lack what these settings need, and name the settings that would do without."""
        if phased and polarised:
            return
        needs, keys = self.needs(), {*self.as_config(), *self.unwritten_defaults}
        if needs.phase and not phased:
            remedy = ", or set `phased: false`" if "phased" in keys else ""
            raise InputError(f"{self.class_name} needs phased data, and these are not. Phase them{remedy}")
        if needs.ancestral and not polarised:
            remedy = ", or set `polarised: false`" if "polarised" in keys else ""
            raise InputError(f"{self.class_name} needs ancestral alleles. {GIVE_ANCESTRAL}{remedy}")

    def uses_map(self, given: bool) -> bool:
        """Whether a VCF's recombination map is `given` and read. Refuses to do without one that is needed."""
        # A user's own `compute` may read it.
        return given and plugins.source(self.defining_class) is not None

    @property
    def makes_up_for_loss(self) -> bool:
        """Whether the features of a region that lost SNPs are put right by its `kept_share`."""
        return False

    def flank(self, length: int) -> int:
        """Of a simulation's `length` bases, those at each end that are only context. See `Genome.flanked`."""
        return 0

    def network_for(self, sampling: Sampling) -> str:
        """The name of the network that reads these features, where a config names none."""
        return self.default_network

    def sampling(self, simulated: Sampling) -> Sampling:
        """What a VCF must hold, where that is less than the simulations do."""
        return simulated

    def shape(self, sampling: Sampling) -> tuple[int, ...] | None:
        """The output's shape, where it is known beforehand. Refuses a sampling that does not fit."""
        return None

    def store(self, h: Haplotypes, trees: "tskit.TreeSequence | None" = None) -> Arrays:
        """What a chunk holds for a region. `trees` are the true ones, given only where they are needed."""
        return {"x": self(h if trees is None else trees)}

    def store_along(self, h: Haplotypes, windows: Sequence[tuple[int, int]]) -> Iterator[Arrays]:
        """`store` for each window of a longer region. Override it only to share work between them."""
        return (self.store(h.window(start, end)) for start, end in windows)

    def make_tables(self, examples: Iterable[tuple[dict[str, Any], Arrays]]) -> Arrays:
        """What `features` needs, from the labels and stored arrays of the training split."""
        return {}

    def features(self, stored: Arrays, tables: Arrays) -> np.ndarray:
        """The network's input for one region."""
        return stored["x"]

    def status(self, stored: Arrays, tables: Arrays) -> str:
        """`ok`, or why a window of a VCF cannot be predicted."""
        return "ok"


class Plugin(Processor):
    """A user's processor as a `Processor`, whatever its own keys and methods are called."""

    def __init__(self, own: BaseProcessor):
        self._own = own
        self.reads_mask = own.reads_mask
        self.output_layout = own.output_layout
        self.default_network = own.default_network

    def __call__(self, ts: Any) -> Any:
        return self._own(ts)

    @property
    def defining_class(self) -> type:
        return type(self._own)

    @property
    def code_version(self) -> int:  # type: ignore[override]
        return self._own.code_version

    def as_config(self) -> dict[str, Any]:
        return self._own.as_config()

    def needs(self) -> Needs:
        return Needs(self._own.needs_phase, self._own.needs_ancestral, self._own.needs_trees)

    def uses_map(self, given: bool) -> bool:
        return isinstance(self._own, BaseHaplotypeProcessor) and super().uses_map(given)

    def store(self, h: Haplotypes, trees: "tskit.TreeSequence | None" = None) -> Arrays:
        if isinstance(self._own, BaseHaplotypeProcessor):
            return super().store(h, trees)
        result = self(h.filled().to_tree_sequence() if trees is None else trees)
        if hasattr(result, "detach"):
            result = result.detach().cpu().numpy()
        if result is None or np.asarray(result).dtype.kind not in "biuf" or np.size(result) == 0:
            raise InputError(f"{self.class_name} must return an array of numbers, found {result!r:.80}")
        return {"x": np.atleast_1d(np.asarray(result, np.float32))}


def as_processor(made: BaseProcessor) -> Processor:
    return made if isinstance(made, Processor) else Plugin(made)
