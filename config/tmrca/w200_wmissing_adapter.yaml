# cxt's `w200_wmissing_adapter`: `broad_adapter`, tuned to windows of 200 bases and a mask.
# The parent is built first, and its simulations are reused.
name: w200_wmissing_adapter
seed: 1
task: tmrca

simulator:
  class_name: Scenarios
  pooled: true
  scenarios:
    PapAnu: &PapAnu
      <<: &species {class_name: StdPopSim, samples: {pop: 25}, random_populations: true, chromosome: random}
      species: PapAnu
      n_simulations: 1000
      model: random
    PapAnu_map: {<<: *PapAnu, genetic_map: Pyrho_PAnubis1_0}
    AedAeg: {<<: *species, species: AedAeg, n_simulations: 300, pop_size: 1000000}
    AnaPla: {<<: *species, species: AnaPla, n_simulations: 25, model: random}
    AnoCar: {<<: *species, species: AnoCar, n_simulations: 5, pop_size: 3050000}
    AnoGam: {<<: *species, species: AnoGam, n_simulations: 100, model: random}
    CaeEle: &CaeEle {<<: *species, species: CaeEle, n_simulations: 1000, pop_size: 10000}
    CaeEle_map: {<<: *CaeEle, genetic_map: RockmanRIAIL_ce11}
    DroMel: {<<: *species, species: DroMel, n_simulations: 5, model: random}
    DroSec: {<<: *species, species: DroSec, n_simulations: 300, pop_size: 100000}
    GasAcu: {<<: *species, species: GasAcu, n_simulations: 1000, pop_size: 10000}
    HelAnn: {<<: *species, species: HelAnn, n_simulations: 300, pop_size: 673968}
    HelMel: {<<: *species, species: HelMel, n_simulations: 5, pop_size: 2111109}

observation:
  # A simulated stand-in. Name the mask of your own data here: a BED file of the bases to keep.
  # docs/inputs.md shows how to make one from an .npz.
  accessible: config/data/simulated_mask.bed

processor: {class_name: pairwise_sfs, window_size: 200, sequence_length: 100000, num_pairs: 20, simplify_first_n_samples: 10}

embedding_network: {class_name: DilatedCNN, width: 96, dilations: [1, 2, 4, 8, 16, 32, 64, 1, 2, 4, 8, 1]}

training:
  batch_size: 64
  learning_rate: 1e-3
  max_epochs: 20
  pairs_per_epoch: 10
  init_from: {from: config/tmrca/broad_adapter.yaml}
