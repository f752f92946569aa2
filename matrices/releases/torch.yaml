# PyTorch's GPU builds. docs/matrix.md explains the fields. Every wheel bundles or requires its own CUDA.
# `variants` are the builds on PyTorch's own index. None of them has been built by this project.

- patches: {1.0.0: 2018-12-07, 1.0.1: 2019-02-05}
  package: torch
  python: 3.7
  pythons: [3.6, 3.7]
  cuda: 9.0
  cudnn: 7.4
  sass: [3.5, 5.0, 6.0, 7.0]
  ptx: [5.0]
  source: &old the wheel; cuDNN from memory

- patches: {1.1.0: 2019-04-30}
  package: torch
  python: 3.7
  pythons: [3.6, 3.7]
  cuda: 9.0
  cudnn: 7.5
  sass: [3.5, 5.0, 6.0, 7.0]
  ptx: [5.0]
  source: *old

- patches: {1.2.0: 2019-08-08}
  package: torch
  python: 3.7
  pythons: [3.6, 3.7]
  cuda: 10.0
  cudnn: 7.6
  sass: [3.5, 5.0, 6.0, 6.1, 7.0, 7.5]
  ptx: [5.0]
  source: *old
  variants:
    - {cuda: 9.2, cudnn: 7.6, sass: [3.5, 5.0, 6.0, 7.0]}

- patches: {1.3.0: 2019-10-10, 1.3.1: 2019-11-07}
  package: torch
  python: 3.7
  pythons: [3.6, 3.7]
  cuda: 10.1
  cudnn: 7.6
  sass: [3.7, 5.0, 6.0, 6.1, 7.0, 7.5]
  ptx: [3.7]
  source: *old
  variants:
    - {cuda: 9.2, cudnn: 7.6, sass: [3.7, 5.0, 6.0, 7.0]}
    - {cuda: 10.0, cudnn: 7.6}

- patches: {1.4.0: 2020-01-15}
  package: torch
  python: 3.7
  pythons: [3.6, 3.8]
  cuda: 10.1
  cudnn: 7.6
  sass: [3.7, 5.0, 6.0, 6.1, 7.0, 7.5]
  ptx: [3.7]
  source: *old
  variants:
    - {cuda: 9.2, cudnn: 7.6, sass: &kepler-to-volta [3.7, 5.0, 6.0, 7.0]}

- patches: {1.5.0: 2020-04-21, 1.5.1: 2020-06-18}
  package: torch
  python: 3.8
  pythons: [3.6, 3.8]
  cuda: 10.2
  cudnn: 7.6.5
  sass: [3.7, 5.0, 6.0, 6.1, 7.0, 7.5]
  ptx: [3.7]
  source: *old
  variants:
    - {cuda: 9.2, cudnn: 7.6, sass: *kepler-to-volta}
    - {cuda: 10.1, cudnn: 7.6}

- patches: {1.6.0: 2020-07-28}
  package: torch
  python: 3.8
  pythons: [3.6, 3.8]
  cuda: 10.2
  cudnn: 7.6.5
  sass: &kepler-to-turing [3.7, 5.0, 6.0, 7.0, 7.5]
  source: *old
  variants:
    - {cuda: 9.2, cudnn: 7.6, sass: *kepler-to-volta}
    - {cuda: 10.1, cudnn: 7.6}

- patches: {1.7.0: 2020-10-27}
  package: torch
  python: 3.8
  pythons: [3.6, 3.8]
  cuda: 10.2
  cudnn: 7.6.5
  sass: *kepler-to-turing
  source: *old
  variants:
    - {cuda: 9.2, cudnn: 7.6, sass: *kepler-to-volta}
    - {cuda: 10.1, cudnn: 7.6}
    - {cuda: 11.0, cudnn: 8.0, sass: [3.7, 5.0, 6.0, 7.0, 7.5, 8.0]}

- patches: {1.7.1: 2020-12-10}
  package: torch
  python: 3.8
  pythons: [3.6, 3.9]
  cuda: 10.2
  cudnn: 7.6.5
  sass: *kepler-to-turing
  source: *old
  variants:
    - {cuda: 9.2, cudnn: 7.6, sass: *kepler-to-volta}
    - {cuda: 10.1, cudnn: 7.6}
    - {cuda: 11.0, cudnn: 8.0, sass: [3.7, 5.0, 6.0, 7.0, 7.5, 8.0]}

- patches: {1.8.0: 2021-03-04, 1.8.1: 2021-03-25}
  package: torch
  python: 3.8
  pythons: [3.6, 3.9]
  cuda: 10.2
  cudnn: 7.6.5
  sass: *kepler-to-volta
  source: *old
  variants:
    - {cuda: 10.1, cudnn: 7.6}
    - {cuda: 11.1, cudnn: 8.0.5, sass: &kepler-to-ampere [3.7, 5.0, 6.0, 7.0, 7.5, 8.0, 8.6]}

- patches: {1.9.0: 2021-06-15, 1.9.1: 2021-09-20}
  package: torch
  python: 3.9
  pythons: [3.6, 3.9]
  cuda: 10.2
  cudnn: 7.6.5
  sass: *kepler-to-volta
  source: *old
  variants:
    - {cuda: 11.1, cudnn: 8.0.5, sass: *kepler-to-ampere}

- patches: {1.10.0: 2021-10-21, 1.10.1: 2021-12-15, 1.10.2: 2022-01-27}
  package: torch
  python: 3.9
  pythons: [3.6, 3.9]
  cuda: 10.2
  cudnn: 7.6.5
  sass: *kepler-to-volta
  source: *old
  variants:
    - {cuda: 11.1, cudnn: 8.0.5, sass: *kepler-to-ampere}
    - {cuda: 11.3, cudnn: 8.2.0, sass: *kepler-to-ampere}

- patches: {1.11.0: 2022-03-10}
  package: torch
  python: 3.10
  pythons: [3.7, 3.10]
  cuda: 10.2
  cudnn: 7.6.5
  sass: *kepler-to-volta
  source: &read the wheel's metadata and kernel headers
  variants:
    - {cuda: 11.3, cudnn: 8.2.0, sass: *kepler-to-ampere}
    - {cuda: 11.5, cudnn: 8.3.2, sass: *kepler-to-ampere}

- patches: {1.12.0: 2022-06-28, 1.12.1: 2022-08-05}
  package: torch
  python: 3.10
  pythons: [3.7, 3.10]
  cuda: 10.2
  cudnn: 7.6.5
  sass: *kepler-to-volta
  source: *read
  variants:
    - {cuda: 11.3, cudnn: 8.3.2, sass: *kepler-to-ampere}
    - {cuda: 11.6, cudnn: 8.3.2, sass: *kepler-to-ampere}

- patches: {1.13.0: 2022-10-28, 1.13.1: 2022-12-15}
  package: torch
  python: 3.10
  pythons: [3.7, 3.11]
  cuda: 11.7
  cudnn: 8.5.0.96
  sass: *kepler-to-ampere
  source: *read
  variants:
    - {cuda: 11.6, cudnn: 8.3.2}

- patches: {2.0.0: 2023-03-15, 2.0.1: 2023-05-08}
  package: torch
  python: 3.10
  pythons: [3.8, 3.11]
  cuda: 11.7
  cudnn: 8.5.0.96
  sass: *kepler-to-ampere
  triton: 2.0
  source: *read
  variants:
    - {cuda: 11.8, cudnn: 8.7.0.84, sass: &kepler-to-hopper [3.7, 5.0, 6.0, 7.0, 7.5, 8.0, 8.6, 9.0]}

- patches: {2.1.0: 2023-10-04, 2.1.1: 2023-11-15, 2.1.2: 2023-12-14}
  package: torch
  python: 3.11
  pythons: [3.8, 3.11]
  cuda: 12.1
  cudnn: 8.9.2.26
  sass: &maxwell-to-hopper [5.0, 6.0, 7.0, 7.5, 8.0, 8.6, 9.0]
  triton: 2.1
  source: *read
  variants:
    - {cuda: 11.8, cudnn: 8.7.0.84, sass: *kepler-to-hopper}

- patches: {2.2.0: 2024-01-30}
  package: torch
  python: 3.11
  pythons: [3.8, 3.12]
  cuda: 12.1
  cudnn: 8.9.2.26
  sass: *maxwell-to-hopper
  triton: 2.2
  source: *read
  variants:
    - {cuda: 11.8, cudnn: 8.7.0.84, sass: *kepler-to-hopper}

- patches: {2.2.1: 2024-02-22, 2.2.2: 2024-03-27}
  package: torch
  python: 3.11
  pythons: [3.8, 3.12]
  cuda: 12.1
  cudnn: 8.9.2.26
  sass: *maxwell-to-hopper
  triton: 2.2
  source: *read
  variants:
    - {cuda: 11.8, cudnn: 8.7.0.84, sass: *kepler-to-hopper, own_ptxas: true}

- patches: {2.3.0: 2024-04-24, 2.3.1: 2024-06-05}
  package: torch
  python: 3.11
  pythons: [3.8, 3.12]
  cuda: 12.1
  cudnn: 8.9.2.26
  sass: *maxwell-to-hopper
  triton: 2.3
  source: *read
  variants:
    - {cuda: 11.8, cudnn: 8.7.0.84, sass: *kepler-to-hopper, own_ptxas: true}

- patches: {2.4.0: 2024-07-24, 2.4.1: 2024-09-04}
  package: torch
  python: 3.12
  pythons: [3.8, 3.12]
  cuda: 12.1
  cudnn: 9.1.0.70
  sass: *maxwell-to-hopper
  triton: 3.0
  source: *read
  variants:
    - {cuda: 11.8, cudnn: 9.1.0.70, own_ptxas: true}
    - {cuda: 12.4, cudnn: 9.1.0.70}

- patches: {2.5.0: 2024-10-17, 2.5.1: 2024-10-29}
  package: torch
  python: 3.12
  pythons: [3.9, 3.13]
  cuda: 12.4
  cudnn: 9.1.0.70
  sass: *maxwell-to-hopper
  triton: 3.1
  source: *read
  variants:
    - {cuda: 11.8, cudnn: 9.1.0.70, own_ptxas: true}
    - {cuda: 12.1, cudnn: 9.1.0.70}

- patches: {2.6.0: 2025-01-29}
  package: torch
  python: 3.12
  pythons: [3.9, 3.13]
  cuda: 12.4
  cudnn: 9.1.0.70
  sass: *maxwell-to-hopper
  triton: 3.2
  source: *read
  variants:
    - {cuda: 11.8, cudnn: 9.1.0.70, own_ptxas: true}
    - {cuda: 12.6, cudnn: 9.5.1.17}

- patches: {2.7.0: 2025-04-23, 2.7.1: 2025-06-04}
  package: torch
  python: 3.12
  pythons: [3.9, 3.13]
  cuda: 12.6
  cudnn: 9.5.1.17
  sass: *maxwell-to-hopper
  triton: 3.3
  source: *read
  variants:
    - {cuda: 11.8, cudnn: 9.1.0.70, own_ptxas: true}
    - {cuda: 12.8, cudnn: 9.7.1.26, sass: &turing-to-blackwell [7.5, 8.0, 8.6, 9.0, 10.0, 12.0]}

- patches: {2.8.0: 2025-08-06}
  package: torch
  python: 3.12
  pythons: [3.9, 3.13]
  cuda: 12.8
  cudnn: 9.10.2.21
  sass: &volta-to-blackwell [7.0, 7.5, 8.0, 8.6, 9.0, 10.0, 12.0]
  triton: 3.4
  source: *read
  variants:
    - {cuda: 12.6, cudnn: 9.10.2.21, sass: *maxwell-to-hopper}
    - {cuda: 12.9, cudnn: 9.10.2.21}

- patches: {2.9.0: 2025-10-15, 2.9.1: 2025-11-12}
  package: torch
  python: 3.12
  pythons: [3.10, 3.14]
  cuda: 12.8
  cudnn: 9.10.2.21
  sass: *volta-to-blackwell
  triton: 3.5
  source: *read
  variants:
    - {cuda: 12.6, cudnn: 9.10.2.21, sass: *maxwell-to-hopper}
    - {cuda: 13.0, cudnn: 9.13, sass: *turing-to-blackwell}

- patches: {2.10.0: 2026-03-11}
  package: torch
  python: 3.12
  pythons: [3.10, 3.14]
  cuda: 12.8
  cudnn: 9.10.2.21
  sass: *volta-to-blackwell
  triton: 3.6
  source: *read
  variants:
    - {cuda: 12.6, cudnn: 9.10.2.21, sass: *maxwell-to-hopper}
    - {cuda: 13.0, cudnn: 9.15, sass: *turing-to-blackwell}

- patches: {2.11.0: 2026-03-23}
  package: torch
  python: 3.12
  pythons: [3.10, 3.14]
  cuda: 13.0
  cudnn: 9.19.0.56
  sass: *turing-to-blackwell
  triton: 3.6
  source: *read
  variants:
    - {cuda: 12.6, cudnn: 9.10.2.21, sass: *maxwell-to-hopper}
    - {cuda: 12.8, cudnn: 9.19}

- patches: {2.12.0: 2026-05-13, 2.12.1: 2026-06-17}
  package: torch
  python: 3.12
  pythons: [3.10, 3.14]
  cuda: 13.0
  cudnn: 9.20.0.48
  sass: *turing-to-blackwell
  triton: 3.7
  source: *read
  variants:
    - {cuda: 12.6, cudnn: 9.10.2.21, sass: *maxwell-to-hopper}
    - {cuda: 13.2, cudnn: 9.20}

- patches: {2.13.0: 2026-07-08}
  package: torch
  python: 3.12
  pythons: [3.10, 3.14]
  cuda: 13.0
  cudnn: 9.20.0.48
  sass: *turing-to-blackwell
  triton: 3.7
  source: *read
  variants:
    - {cuda: 12.6, cudnn: 9.10.2.21, sass: *maxwell-to-hopper}
    - {cuda: 13.2, cudnn: 9.20}

- patches: {2.14.0: 2026-09-02, 2.14.1: 2026-09-30}
  package: torch
  python: 3.12
  pythons: [3.10, 3.14]
  cuda: 13.0
  cudnn: 9.24.0.43
  sass: *turing-to-blackwell
  triton: 3.8
  source: *read
  variants:
    - {cuda: 12.6, cudnn: 9.10.2.21, sass: *maxwell-to-hopper}
    - {cuda: 13.2, cudnn: 9.24}

- patches: {2.15.0: 2026-10-28}
  package: torch
  python: 3.12
  pythons: [3.11, 3.15]
  cuda: 13.2
  cudnn: 9.26.0.51
  sass: *turing-to-blackwell
  triton: 3.8
  source: *read

- patches: {2.16.0: 2026-12-17}
  package: torch
  python: 3.12
  pythons: [3.11, 3.15]
  cuda: 13.2
  cudnn: 9.28.1.4
  sass: *turing-to-blackwell
  triton: 3.9
  source: *read
