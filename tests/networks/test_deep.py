import functools

import numpy as np
import pytest
import torch

from coalforge import Haplotypes, processors
from coalforge.core.errors import InputError
from coalforge.networks import deep
from coalforge.networks.layers import snps
from coalforge.networks.layers.packing import Convolution, Packing
from posterior_regions import SAMPLINGS, region, with_genotypes

CNN_EXTRACT = {"class_name": "cnn_extract", "maf_thresh": 0, "minor_allele": "pooled"}
# A network and its keys; its processor, and the key that sets the number of SNPs.
PAIRS = {
    "RNN": (deep.RNN({"max_steps": 8}), {"class_name": "genotypes_and_distances"}, "max_snps"),
    "ReLERNN": (deep.ReLERNN({"shuffle_genotypes": True}), {"class_name": "ReLERNN_processor"}, "n_snps"),
    "CNN": (deep.ExchangeableCNN(), CNN_EXTRACT, "n_snps"),
    "CNN, mean": (deep.ExchangeableCNN({"symmetric_func": "mean"}), CNN_EXTRACT | {"phased": True}, "n_snps"),
    "CNN, sum": (deep.ExchangeableCNN({"symmetric_func": "sum"}), CNN_EXTRACT, "n_snps"),
    "SPIDNA": (
        deep.SPIDNA_embedding_network({"num_block": 4, "num_feature": 10}),
        {"class_name": "SPIDNA_processor", "maf": 0},
        "n_snps",
    ),
}
FOUR = ["RNN", "ReLERNN", "CNN", "SPIDNA"]
EXCHANGEABLE = ["CNN", "CNN, mean", "CNN, sum", "SPIDNA"]
assert_close = functools.partial(torch.testing.assert_close, rtol=1e-4, atol=1e-5)


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(1)
        yield


def batch(pair, regions, size=128):
    _, block, size_key = PAIRS[pair]
    processor = processors.build(block | {size_key: size})
    return torch.tensor(np.stack([processor(h) for h in regions]))


def layers(pair, regions, size=128):
    """A network that has seen the regions once, in evaluation mode."""
    x = batch(pair, regions, size)
    network = PAIRS[pair][0].build(x.shape[1:], regions[0].sampling)
    network(x)
    return network.eval()


def ragged(sampling):
    h = region(sampling, rate=1e-6)
    assert h.n_sites > 64
    return [h.take_sites(slice(n)) for n in (33, 0, 64, 1, 2, 7, 16)]


def differ(a, b):
    return (a - b).abs().max() > 1e-4


@pytest.mark.parametrize("sampling", SAMPLINGS)
@pytest.mark.parametrize("pair", PAIRS)
def test_padding_and_neighbours_in_a_batch_change_nothing(pair, sampling):
    regions = ragged(sampling)
    network = layers(pair, regions)
    together = network(batch(pair, regions))
    assert together.shape == (len(regions), 64)
    assert_close(network(batch(pair, regions, 201)), together)
    assert_close(torch.cat([network(batch(pair, [h], max(h.n_sites, 1))) for h in regions]), together)


@pytest.mark.parametrize("pair", FOUR)
def test_the_first_and_last_snp_are_read(pair):
    h = ragged("diploid")[0]
    network = layers(pair, [h])
    for site in 0, -1:
        genotypes = h.genotypes
        genotypes[site] = np.arange(12) < (2 if genotypes[site].sum() in (5, 7) else 5)
        assert differ(*network(batch(pair, [h, with_genotypes(h, genotypes)])))


@pytest.mark.parametrize("pair", PAIRS)
def test_no_snps_give_finite_output_and_gradients(pair):
    empty = ragged("unequal")[1]
    network = layers(pair, [empty]).train()
    output = network(batch(pair, [empty]))
    output.sum().backward()
    assert output.isfinite().all()
    assert all(weights.grad.isfinite().all() for weights in network.parameters())


@pytest.mark.parametrize("pair", PAIRS)
def test_every_weight_has_a_gradient(pair):
    regions = ragged("unequal")
    network = layers(pair, regions).train()
    network(batch(pair, regions)).square().sum().backward()
    assert [name for name, weights in network.named_parameters() if not weights.grad.abs().sum() > 0] == []


@pytest.mark.parametrize("pair", FOUR)
def test_mixed_precision_agrees_on_a_long_region(pair):
    h = region("haploid", rate=3e-5)
    assert h.n_sites > 1000
    network, x = layers(pair, [h], 1000), batch(pair, [h], 1000)
    with torch.autocast("cpu", torch.bfloat16):
        rough = network(x)
    rough.sum().backward()
    torch.testing.assert_close(rough.float(), network(x), rtol=0, atol=0.01)


def test_rows_that_pad_a_smaller_population_are_not_read():
    regions = ragged("unequal")
    network, x = layers("CNN, mean", regions), batch("CNN, mean", regions)
    assert (x == -1).any()
    assert_close(network(torch.where(x == -1, 7, x)), network(x))


@pytest.mark.parametrize("pair", EXCHANGEABLE)
def test_individuals_are_exchangeable_and_populations_are_not(pair):
    h = ragged("unequal")[2]
    h = with_genotypes(h, h.genotypes, populations="A" * 8 + "B" * 8)

    def reordered(*individuals):
        return with_genotypes(h, h.genotypes.reshape(-1, 8, 2)[:, individuals].reshape(-1, 16))

    regions = [h, reordered(2, 0, 3, 1, 7, 6, 4, 5), reordered(4, 5, 6, 7, 0, 1, 2, 3)]
    original, within, swapped = layers(pair, regions)(batch(pair, regions))
    assert_close(within, original)
    assert differ(swapped, original)


@pytest.mark.parametrize("pair", ["RNN", "ReLERNN"])
def test_shuffling_is_in_training_within_populations_and_seeded(pair):
    h = ragged("unequal")[0]
    alike = with_genotypes(h, h.genotypes[:, [0] * 6 + [15] * 10])
    network, x = layers(pair, [h]), batch(pair, [h, h, alike, alike])
    still = network(x)
    assert_close(still[0], still[1])
    network.reader.density.moments *= snps.Density.EXAMPLES
    network.train()
    with torch.random.fork_rng():
        shuffled = network(x)
    assert differ(shuffled[0], shuffled[1])
    assert_close(shuffled[2:], still[2:])
    assert torch.equal(network(x), shuffled)


def test_relernn_does_not_shuffle_unless_asked():
    h = ragged("diploid")[0]
    x = batch("ReLERNN", [h, h])
    assert_close(*deep.ReLERNN().build(x.shape[1:], h.sampling)(x))


@pytest.mark.parametrize("pair", FOUR)
def test_the_unit_of_distance_does_not_matter_but_the_distances_do(pair):
    regions = [region("diploid", seed) for seed in (1, 2, 3)]
    stretched = [h.replace(positions=h.positions * 100, sequence_length=h.sequence_length * 5000) for h in regions]
    outputs = []
    for examples in regions, stretched:
        torch.manual_seed(1)
        network = layers(pair, examples)
        outputs.append(network(batch(pair, examples)))
    torch.testing.assert_close(*outputs, rtol=1e-3, atol=1e-4)
    assert differ(network(batch(pair, regions)), outputs[1])


def test_density_is_standardised_by_the_first_training_examples():
    density = snps.Density()
    lengths, distances = torch.randint(1000, (density.EXAMPLES,)), torch.rand(density.EXAMPLES) / 1e4
    scaled = density(lengths, distances)
    logs = torch.stack([lengths + 1, distances], dim=1).log()
    torch.testing.assert_close(4 * torch.sinh(scaled / 4), (logs - logs.mean(0)) / logs.std(0), rtol=1e-3, atol=1e-3)
    density(lengths * 9, distances * 9)
    loaded = snps.Density().eval()
    loaded.load_state_dict(density.state_dict())
    assert torch.equal(loaded(lengths[:3], distances[:3]), scaled[:3])


def test_linkage_equals_its_definition():
    lengths = torch.tensor([5, 140])
    x = (torch.rand(2, 140, 10) < torch.rand(2, 140, 1)).float()
    packing = Packing.of(lengths, unit=1)
    found = snps.linkage(packing.take(x), packing, gametes=True)[packing.real]
    expected = []
    for sites in x[0, :5].numpy(), x[1].numpy():
        for i, site in enumerate(sites):
            others = [sites[i - lag] if lag <= i else np.zeros(10) for lag in snps.LAGS]
            r2 = [np.corrcoef(site, other)[0, 1] ** 2 if site.std() * other.std() else 0 for other in others]
            expected.append(r2 + [len(set(zip(site, other, strict=True))) == 4 for other in others])
    assert_close(found, torch.tensor(expected, dtype=torch.float32))


def test_convolution_of_one_channel_equals_torchs():
    layer, x = Convolution(1, 4, 5, stride=2), torch.rand(12, 3, 1)
    assert_close(layer(x), torch.nn.Conv2d.forward(layer, x.permute(2, 0, 1)).permute(1, 2, 0))


def test_empty_bins_are_data():
    sampling = region("unequal").sampling
    network = deep.ExchangeableCNN().build((2, 1, 5, 16), sampling).eval()
    x = torch.zeros(3, 2, 1, 5, 16)
    x[0, ..., :4] = x[1, ..., 6:10] = torch.randint(1, 9, (2, 1, 5, 4)).float()
    output = network(x)
    assert differ(output[0], output[1])
    assert output.isfinite().all()


@pytest.mark.parametrize("pair", FOUR)
def test_learns_linkage_where_frequencies_and_distances_say_nothing(pair):
    rng = np.random.default_rng(1)
    # Every SNP is carried by half of the sample. In linked regions, by the same half as the SNP before it, mostly.
    linked = np.arange(192) % 2
    regions = []
    for kept in 0.9 * linked:
        fresh = rng.permuted(np.tile([0, 1], (24, 4)), axis=1)
        source = np.maximum.accumulate(np.arange(24) * (rng.random(24) >= kept))
        regions.append(Haplotypes(fresh[source], np.arange(1, 25), 25, ploidy=2))
    network = torch.nn.Sequential(layers(pair, regions, 24), torch.nn.Linear(64, 1)).train()
    x, y = batch(pair, regions, 24), torch.tensor(linked, dtype=torch.float32)[:, None]
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(60):
        chosen = torch.randint(128, (16,))
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(network(x[chosen]), y[chosen]).backward()
        optimiser.step()
    assert ((network.eval()(x[128:]) > 0) == y[128:]).float().mean() > 0.85


def test_widths_follow_the_keys():
    h = region("diploid")
    for pair, keys in zip(FOUR, ["output_size", "output_size", "output_dim", "output_dim"], strict=True):
        x = batch(pair, [h])
        assert type(PAIRS[pair][0])({keys: 5}).build(x.shape[1:], h.sampling)(x).shape == (1, 5)


def test_more_blocks_than_halvings_are_refused():
    deep.SPIDNA_embedding_network({"num_block": 6}).check_input((21, 32))
    with pytest.raises(InputError, match="num_block: .*n_snps of 31 allows at most 5, found 6"):
        deep.SPIDNA_embedding_network({"num_block": 6}).check_input((21, 31))
