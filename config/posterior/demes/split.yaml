description: Two populations that split from one ancestor. A prior stands where a number would.
time_units: generations
demes:
  - name: ancestor
    epochs:
      - {start_size: 10000, end_time: T_split}      # a name, which gets its prior in the experiment
  - name: east
    ancestors: [ancestor]
    epochs:
      - start_size: {log_uniform: [1000, 30000]}    # reported as east_start_size
  - name: west
    ancestors: [ancestor]
    epochs:
      - start_size: {log_uniform: [1000, 30000]}
