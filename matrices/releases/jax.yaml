# JAX with its CUDA plugins. docs/matrix.md explains the fields. The extras give ranges, so each row pins the
# runtime and cuDNN of the release's own time. `sass` and `ptx` are those of the plugin's own kernels.

# The index has the plugin of 0.4.22, but not the jax-cuda12-pjrt that it requires.
- &first
  patches: {0.4.23: 2023-12-14, 0.4.24: 2024-02-06, 0.4.25: 2024-02-26}
  package: jax
  extra: cuda12
  python: 3.11
  pythons: [3.9, 3.12]
  sass: [5.0, 6.0, 7.0, 8.0, 9.0]
  ptx: [9.0]
  source: &read the wheels' metadata; the plugin's kernel headers, read for a release of nearly every row
  cuda: 12.3
  cudnn: 8.9.7.29
  pip: [nvidia-cuda-runtime-cu12==12.3.101, nvidia-cudnn-cu12==8.9.7.29]
- <<: *first
  patches: {0.4.26: 2024-04-03, 0.4.27: 2024-05-07, 0.4.28: 2024-05-09}
  built_with: 12.3
  cuda: 12.4
  cudnn: 8.9.7.29
  pip: [nvidia-cuda-runtime-cu12==12.4.127, nvidia-cudnn-cu12==8.9.7.29]
- <<: *first
  patches: {0.4.29: 2024-06-10, 0.4.30: 2024-06-18}
  built_with: 12.3
  cuda: 12.5
  cudnn: 9.1.1.17
  pip: [nvidia-cuda-runtime-cu12==12.5.39, nvidia-cudnn-cu12==9.1.1.17]
- &cudnn9
  <<: *first
  patches: {0.4.31: 2024-07-30, 0.4.33: 2024-09-16}
  python: 3.12
  pythons: [3.10, 3.12]
  built_with: 12.3
  cuda: 12.6
  cudnn: 9.3.0.75
  pip: [nvidia-cuda-runtime-cu12==12.6.77, nvidia-cudnn-cu12==9.3.0.75]
- <<: *cudnn9
  patches: {0.4.34: 2024-10-04, 0.4.35: 2024-10-22, 0.4.36: 2024-12-05, 0.4.37: 2024-12-10, 0.4.38: 2024-12-17}
  pythons: [3.10, 3.13]
- <<: *cudnn9
  patches: {0.5.0: 2025-01-17, 0.5.1: 2025-02-24, 0.5.2: 2025-03-05, 0.5.3: 2025-03-19}
  pythons: [3.10, 3.13]
  cuda: 12.8
  cudnn: 9.7.1.26
  pip: [nvidia-cuda-runtime-cu12==12.8.90, nvidia-cudnn-cu12==9.7.1.26]
- &cuda12
  <<: *cudnn9
  patches: {0.6.0: 2025-04-17, 0.6.1: 2025-05-21, 0.6.2: 2025-06-17}
  pythons: [3.10, 3.13]
  built_with: 12.8
  sass: [5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 12.0]
  ptx: [12.0]
  cuda: 12.9
  cudnn: 9.10.2.21
  pip: [nvidia-cuda-runtime-cu12==12.9.79, nvidia-cudnn-cu12==9.10.2.21]
- <<: *cuda12
  patches: {0.7.0: 2025-07-22}
  pythons: [3.11, 3.13]
- &python3-14
  <<: *cuda12
  patches: {0.7.1: 2025-08-20, 0.7.2: 2025-09-16}
  pythons: [3.11, 3.14]
  built_with: 12.9
- <<: *python3-14
  patches: {0.8.0: 2025-10-15, 0.8.1: 2025-11-18, 0.8.2: 2025-12-18, 0.8.3: 2026-01-29}
- <<: *python3-14
  patches: {0.9.0: 2026-01-20, 0.9.0.1: 2026-02-05, 0.9.1: 2026-03-02, 0.9.2: 2026-03-18}
- <<: *python3-14
  patches: {0.10.0: 2026-04-16, 0.10.1: 2026-05-20, 0.10.2: 2026-06-17}
- <<: *python3-14
  patches: {0.11.0: 2026-07-16}
  pythons: [3.12, 3.14]
- <<: *python3-14
  patches: {0.11.1: 2026-08-17, 0.11.2: 2026-09-17}
  pythons: [3.12, 3.15]
- <<: *python3-14
  patches: {0.12.0: 2026-10-19, 0.12.0.1: 2026-10-21, 0.12.1: 2026-11-18}
  pythons: [3.12, 3.15]

- &cuda13
  patches: {0.7.2: 2025-09-16}
  package: jax
  extra: cuda13
  python: 3.12
  pythons: [3.11, 3.14]
  built_with: 13.0
  sass: [7.5, 8.0, 9.0, 10.0, 12.0]
  ptx: [12.0]
  source: *read
  cuda: 13.0
  cudnn: 9.13.0.50
  pip: [nvidia-cuda-runtime==13.0.96, nvidia-cudnn-cu13==9.13.0.50]
- <<: *cuda13
  patches: {0.8.0: 2025-10-15, 0.8.1: 2025-11-18, 0.8.2: 2025-12-18, 0.8.3: 2026-01-29}
  cuda: 13.0
  cudnn: 9.14.0.64
  pip: [nvidia-cuda-runtime==13.0.96, nvidia-cudnn-cu13==9.14.0.64]
- <<: *cuda13
  patches: {0.9.0: 2026-01-20, 0.9.0.1: 2026-02-05, 0.9.1: 2026-03-02, 0.9.2: 2026-03-18}
  cuda: 13.1
  cudnn: 9.18.1.3
  pip: [nvidia-cuda-runtime==13.1.80, nvidia-cudnn-cu13==9.18.1.3]
- <<: *cuda13
  patches: {0.10.0: 2026-04-16, 0.10.1: 2026-05-20, 0.10.2: 2026-06-17}
  cuda: 13.2
  cudnn: 9.21.1.3
  pip: [nvidia-cuda-runtime==13.2.51, nvidia-cudnn-cu13==9.21.1.3]
- <<: *cuda13
  patches: {0.11.0: 2026-07-16}
  pythons: [3.12, 3.14]
  cuda: 13.3
  cudnn: 9.24.0.43
  pip: [nvidia-cuda-runtime==13.3.29, nvidia-cudnn-cu13==9.24.0.43]
- <<: *cuda13
  patches: {0.11.1: 2026-08-17}
  pythons: [3.12, 3.15]
  cuda: 13.3
  cudnn: 9.24.0.43
  pip: [nvidia-cuda-runtime==13.3.29, nvidia-cudnn-cu13==9.24.0.43]
- <<: *cuda13
  patches: {0.11.2: 2026-09-17}
  pythons: [3.12, 3.15]
  cuda: 13.4
  cudnn: 9.26.0.51
  pip: [nvidia-cuda-runtime==13.4.92, nvidia-cudnn-cu13==9.26.0.51]
- <<: *cuda13
  patches: {0.12.0: 2026-10-19, 0.12.0.1: 2026-10-21}
  pythons: [3.12, 3.15]
  cuda: 13.4
  cudnn: 9.27.0.42
  pip: [nvidia-cuda-runtime==13.4.92, nvidia-cudnn-cu13==9.27.0.42]
- <<: *cuda13
  patches: {0.12.1: 2026-11-18, 0.12.2: 2026-12-21}
  built_with: 13.4
  pythons: [3.12, 3.15]
  cuda: 13.5
  cudnn: 9.28.1.4
  pip: [nvidia-cuda-runtime==13.5.37, nvidia-cudnn-cu13==9.28.1.4]
