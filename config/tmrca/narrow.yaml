# The dataset of cxt's `narrow` (Korfmann et al. 2026): one constant size.
# It is sized for a cluster.
name: narrow
seed: 1
task: tmrca

simulator: {class_name: Constant}

dataset: {n_simulations: 10000}

processor: {class_name: pairwise_sfs, window_size: 2000, num_pairs: 200}

embedding_network: {class_name: DilatedCNN, width: 96, dilations: [1, 2, 4, 8, 16, 32, 64, 1, 2, 4, 8, 1]}

training:
  batch_size: 64
  learning_rate: 3e-3
  max_epochs: 30
  pairs_per_epoch: 40
