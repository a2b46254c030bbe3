description: >-
  Han Chinese in Beijing (1000 Genomes). Diploid sizes inferred with Relate by
  Speidel, Forest, Shi and Myers (2019), Nature Genetics 51:1321, as Flex-sweep 2.0 uses them, rounded.
doi:
  - https://doi.org/10.1038/s41588-019-0484-x
time_units: generations
demes:
  - name: CHB
    epochs:
      - {end_time: 357143, start_size: 41305}
      - {end_time: 257031, start_size: 22949}
      - {end_time: 184981, start_size: 19268}
      - {end_time: 133128, start_size: 25080}
      - {end_time: 95810.6, start_size: 22285}
      - {end_time: 68953.5, start_size: 17013}
      - {end_time: 49624.8, start_size: 15820}
      - {end_time: 35714.3, start_size: 16575}
      - {end_time: 25703.1, start_size: 17313}
      - {end_time: 18498.1, start_size: 21532}
      - {end_time: 13312.8, start_size: 26990}
      - {end_time: 9581.06, start_size: 29510}
      - {end_time: 6895.35, start_size: 27663}
      - {end_time: 4962.48, start_size: 21355}
      - {end_time: 3571.43, start_size: 14564}
      - {end_time: 2570.31, start_size: 10078}
      - {end_time: 1849.81, start_size: 7091}
      - {end_time: 1331.28, start_size: 4520}
      - {end_time: 958.106, start_size: 2338}
      - {end_time: 689.535, start_size: 1069}
      - {end_time: 496.248, start_size: 1035}
      - {end_time: 357.143, start_size: 2327}
      - {end_time: 257.031, start_size: 5327}
      - {end_time: 184.981, start_size: 12808}
      - {end_time: 133.128, start_size: 42333}
      - {end_time: 95.8106, start_size: 121376}
      - {end_time: 68.9535, start_size: 255286}
      - {end_time: 49.6248, start_size: 458442}
      - {end_time: 35.7143, start_size: 760961}
      - {end_time: 0, start_size: 2512777}
