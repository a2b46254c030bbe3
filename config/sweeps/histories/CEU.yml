description: >-
  Utah residents of northern and western European ancestry (1000 Genomes). Diploid sizes inferred with Relate by
  Speidel, Forest, Shi and Myers (2019), Nature Genetics 51:1321, as Flex-sweep 2.0 uses them, rounded.
doi:
  - https://doi.org/10.1038/s41588-019-0484-x
time_units: generations
demes:
  - name: CEU
    epochs:
      - {end_time: 357143, start_size: 65598}
      - {end_time: 257031, start_size: 26056}
      - {end_time: 184981, start_size: 19989}
      - {end_time: 133128, start_size: 24065}
      - {end_time: 95810.6, start_size: 22089}
      - {end_time: 68953.5, start_size: 16923}
      - {end_time: 49624.8, start_size: 15301}
      - {end_time: 35714.3, start_size: 15972}
      - {end_time: 25703.1, start_size: 17359}
      - {end_time: 18498.1, start_size: 22033}
      - {end_time: 13312.8, start_size: 27701}
      - {end_time: 9581.06, start_size: 29860}
      - {end_time: 6895.35, start_size: 27002}
      - {end_time: 4962.48, start_size: 20474}
      - {end_time: 3571.43, start_size: 13625}
      - {end_time: 2570.31, start_size: 8626}
      - {end_time: 1849.81, start_size: 5213}
      - {end_time: 1331.28, start_size: 2882}
      - {end_time: 958.106, start_size: 1904}
      - {end_time: 689.535, start_size: 2146}
      - {end_time: 496.248, start_size: 3714}
      - {end_time: 357.143, start_size: 5795}
      - {end_time: 257.031, start_size: 8069}
      - {end_time: 184.981, start_size: 12811}
      - {end_time: 133.128, start_size: 37628}
      - {end_time: 95.8106, start_size: 183812}
      - {end_time: 68.9535, start_size: 604020}
      - {end_time: 49.6248, start_size: 1317440}
      - {end_time: 35.7143, start_size: 2376076}
      - {end_time: 0, start_size: 6798254}
