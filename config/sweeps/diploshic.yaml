# The statistics and windows of diploS/HIC: 15 window statistics in 11 windows of 100 kb.
name: diploshic
task: sweeps

simulator:
  class_name: Sweeps
  samples: {YRI: 108}
  demography: config/sweeps/histories/YRI.yml
  sequence_length: 1100000

processor:
  class_name: sweep_statistics
  stats: diploshic
  max_undefined: 0.3

dataset:
  n_simulations: 1500
  train_ratio: 0.8
