# No statistics: a network reads sorted haplotypes. The simulations are shared with human_yri.yaml.
# It takes about 5 CPU minutes. Raise n_simulations for a better model: only the new loci are simulated.
name: sorted_haplotypes
task: sweeps

simulator:
  class_name: Sweeps
  samples: {YRI: 108}
  demography: config/sweeps/histories/YRI.yml

processor:
  class_name: sorted_haplotypes
  sorting: haplotype_freq_sorting_hamming

embedding_network:
  class_name: HaplotypeCNN

dataset:
  n_simulations: 2000
  train_ratio: 0.8

training:
  batch_size: 32
  max_epochs: 20
