# The size and time of a change of size in Arabidopsis, from the site frequency spectrum.
# It needs ancestral alleles, but no phase. Simulating takes about 15 CPU minutes, and training under one.
name: AraTha_2epoch_summ_stats
task: posterior

simulator:
  class_name: AraTha_2epoch
  samples: {SouthMiddleAtlas: 20}
  sequence_length: 1000000

processor:
  class_name: tskit_sfs
  polarised: true
  normalised: false    # the number of SNPs tells the size
  log1p: true

embedding_network:
  class_name: SummaryStatisticsEmbedding

dataset:
  n_simulations: 5000
