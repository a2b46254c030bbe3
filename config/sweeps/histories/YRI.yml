description: >-
  Yoruba in Ibadan (1000 Genomes). Diploid sizes inferred with Relate by
  Speidel, Forest, Shi and Myers (2019), Nature Genetics 51:1321, as Flex-sweep 2.0 uses them, rounded.
doi:
  - https://doi.org/10.1038/s41588-019-0484-x
time_units: generations
demes:
  - name: YRI
    epochs:
      - {end_time: 357143, start_size: 58752}
      - {end_time: 257031, start_size: 25981}
      - {end_time: 184981, start_size: 20641}
      - {end_time: 133128, start_size: 26067}
      - {end_time: 95810.6, start_size: 23802}
      - {end_time: 68953.5, start_size: 18140}
      - {end_time: 49624.8, start_size: 16326}
      - {end_time: 35714.3, start_size: 15094}
      - {end_time: 25703.1, start_size: 13103}
      - {end_time: 18498.1, start_size: 14347}
      - {end_time: 13312.8, start_size: 19527}
      - {end_time: 9581.06, start_size: 25054}
      - {end_time: 6895.35, start_size: 26248}
      - {end_time: 4962.48, start_size: 22718}
      - {end_time: 3571.43, start_size: 17618}
      - {end_time: 2570.31, start_size: 14060}
      - {end_time: 1849.81, start_size: 12701}
      - {end_time: 1331.28, start_size: 12551}
      - {end_time: 958.106, start_size: 12360}
      - {end_time: 689.535, start_size: 11327}
      - {end_time: 496.248, start_size: 9830}
      - {end_time: 357.143, start_size: 8447}
      - {end_time: 257.031, start_size: 7441}
      - {end_time: 184.981, start_size: 7302}
      - {end_time: 133.128, start_size: 10023}
      - {end_time: 95.8106, start_size: 32254}
      - {end_time: 68.9535, start_size: 211231}
      - {end_time: 49.6248, start_size: 786194}
      - {end_time: 35.7143, start_size: 1883622}
      - {end_time: 0, start_size: 7219560}
