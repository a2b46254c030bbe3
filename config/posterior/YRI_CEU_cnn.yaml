# Sizes, times and migration in a split of two human populations, by a convolutional network.
# It needs neither phase nor ancestral alleles. It takes about 4 core-hours.
name: YRI_CEU_cnn
task: posterior

simulator:
  class_name: YRI_CEU
  samples: {YRI: 10, CEU: 10}
  sequence_length: 1000000

processor:
  class_name: cnn_extract
  n_snps: 2000
  maf_thresh: 0.05
  minor_allele: pooled    # 1 is the same allele in both populations, so fixed differences show

embedding_network:
  class_name: ExchangeableCNN

dataset:
  n_simulations: 7000
  train_ratio: 0.86

training:
  batch_size: 32
  max_epochs: 20
