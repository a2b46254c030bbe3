# A population's size in three epochs, and the recombination rate, from the spectrum and the decay of linkage.
# It needs phase and ancestral alleles. Simulating takes a CPU hour or more, most of it for the largest sizes.
name: variable_popnSize_windowed_afs_ld
task: posterior

simulator:
  class_name: VariablePopulationSize
  samples: {pop: 10}
  sequence_length: 10000000
  num_time_windows: 3

processor:
  class_name: tskit_windowed_sfs_plus_ld
  window_size: 1000000

embedding_network:
  class_name: SummaryStatisticsEmbedding

dataset:
  n_simulations: 2000
