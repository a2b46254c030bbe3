# AraTha_2epoch_rnn.yaml on 4 kb and fewer simulations: a quick look at what the network learns.
# docs/validation.md gives its accuracy. It takes about 3 core-minutes.
name: AraTha_2epoch_rnn_short
task: posterior

simulator:
  class_name: AraTha_2epoch
  samples: {SouthMiddleAtlas: 10}
  sequence_length: 4000
  mutation_rate: 1.5e-8
  recombination_rate: 1.5e-8

processor:
  class_name: genotypes_and_distances
  max_snps: 700

embedding_network:
  class_name: RNN

dataset:
  n_simulations: 5000
  train_ratio: 0.8

training:
  batch_size: 32
  max_epochs: 10
