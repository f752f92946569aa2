# TensorFlow's GPU builds. docs/matrix.md explains the fields. `<<` takes whatever a row does not say from another.

- &cuda8
  patches: {1.4.0: 2017-11-01, 1.4.1: 2017-12-08}
  package: tensorflow-gpu
  stand_ins: [tensorflow]
  python: 3.6
  pythons: [3.6, 3.6]
  cuda: 8.0
  cudnn: 6
  needs_cuda_base: true
  links_driver: true
  sass: [3.0, 3.5, 3.7, 5.2, 6.0, 6.1]
  ptx: [3.0, 3.5, 3.7, 5.2, 6.0, 6.1]
  source: &read TensorFlow's table of tested builds; the wheel's kernel headers
- &cuda9
  <<: *cuda8
  patches: {1.5.0: 2018-01-27, 1.5.1: 2018-03-20}
  cuda: 9.0
  cudnn: 7
  sass: &kepler-to-volta [3.5, 3.7, 5.2, 6.0, 6.1, 7.0]
  ptx: *kepler-to-volta
- {<<: *cuda9, patches: {1.6.0: 2018-03-01}}
- {<<: *cuda9, patches: {1.7.0: 2018-03-29, 1.7.1: 2018-05-08}}
- {<<: *cuda9, patches: {1.8.0: 2018-04-28}}
- {<<: *cuda9, patches: {1.9.0: 2018-07-12}}
- {<<: *cuda9, patches: {1.10.0: 2018-08-08, 1.10.1: 2018-08-24}}
- {<<: *cuda9, patches: {1.11.0: 2018-09-27}}
- {<<: *cuda9, patches: {1.12.0: 2018-11-06}}
- {<<: *cuda9, patches: {1.12.2: 2019-04-18, 1.12.3: 2019-06-21}, sass: [3.7], ptx: [3.7], last_resort: true}

- &cuda10-0
  <<: *cuda9
  patches: {1.13.1: 2019-02-26, 1.13.2: 2019-07-16}
  python: 3.7
  pythons: [3.6, 3.7]
  cuda: 10.0
  cudnn: 7.6.5
  compiled_cudnn: 7.4
  needs_cuda_base: false
  conda: [cudatoolkit=10.0, cudnn=7.6.5]
- &loads-driver {<<: *cuda10-0, patches: {1.14.0: 2019-06-19}, links_driver: false}
- &cudnn7-6
  <<: *loads-driver
  compiled_cudnn: ~
  patches: {1.15.0: 2019-10-16, 1.15.2: 2020-01-26, 1.15.3: 2020-05-18, 1.15.4: 2020-09-24, 1.15.5: 2021-01-06}
- <<: *cudnn7-6
  patches: {2.0.0: 2019-09-30, 2.0.1: 2020-01-26, 2.0.2: 2020-05-18, 2.0.3: 2020-09-24, 2.0.4: 2021-01-06}

- &cuda10-1
  <<: *cudnn7-6
  patches: {2.1.0: 2020-01-08, 2.1.1: 2020-05-18, 2.1.2: 2020-09-24, 2.1.3: 2021-01-06, 2.1.4: 2021-06-15}
  package: tensorflow
  stand_ins: [tensorflow-gpu]
  cuda: 10.1
  conda: [cudatoolkit=10.1, cudnn=7.6.5]
- <<: *cuda10-1
  patches: {2.2.0: 2020-05-07, 2.2.1: 2020-09-24, 2.2.2: 2021-01-06, 2.2.3: 2021-06-15}
  python: 3.8
  pythons: [3.6, 3.8]
- <<: *cuda10-1
  patches: {2.3.0: 2020-07-27, 2.3.1: 2020-09-24, 2.3.2: 2021-01-06, 2.3.3: 2021-06-15, 2.3.4: 2021-08-10}
  python: 3.8
  pythons: [3.6, 3.8]
  ptx: [7.0]

- &cuda11-0
  patches: {2.4.0: 2020-12-14, 2.4.1: 2021-01-21, 2.4.2: 2021-06-15, 2.4.3: 2021-08-10, 2.4.4: 2021-11-01}
  package: tensorflow
  stand_ins: [tensorflow-gpu]
  python: 3.8
  pythons: [3.6, 3.8]
  cuda: 11.0
  cudnn: 8.0.5
  conda: [cudatoolkit=11.0, cudnn=8.0.5]
  sass: [3.5, 5.0, 6.0, 7.0, 7.5, 8.0]
  ptx: [8.0]
  ptx_isa: 7.0
  source: *read
- &cuda11-2
  <<: *cuda11-0
  patches: {2.5.0: 2021-05-13, 2.5.1: 2021-08-10, 2.5.2: 2021-11-01}
  python: 3.9
  pythons: [3.6, 3.9]
  cuda: 11.2
  cudnn: 8.9.7
  compiled_cudnn: 8.1
  older_cudnn: {cudnn: 8.1.0, package: cudnn=8.1.0}
  conda: [cudatoolkit=11.2, cudnn=8.9.7]
  ptx_isa: 6.3
  other_kernels: {sass: &kepler-to-ampere [3.5, 5.0, 6.0, 7.0, 7.5, 8.0], ptx: [8.0], ptx_isa: 7.2}
- {<<: *cuda11-2, patches: {2.5.3: 2022-02-02}, pythons: [3.7, 3.9]}
- {<<: *cuda11-2, patches: {2.6.0: 2021-08-11, 2.6.1: 2021-11-01, 2.6.2: 2021-11-04}}
- {<<: *cuda11-2, patches: {2.6.3: 2022-02-02, 2.6.4: 2022-05-16, 2.6.5: 2022-05-23}, pythons: [3.7, 3.9]}
- <<: *cuda11-2
  patches: {2.7.0: 2021-11-04, 2.7.1: 2022-02-02, 2.7.2: 2022-05-16, 2.7.3: 2022-05-23, 2.7.4: 2022-09-02}
  pythons: [3.7, 3.9]
- &python3-10
  <<: *cuda11-2
  patches: {2.8.0: 2022-02-02, 2.8.1: 2022-05-16, 2.8.2: 2022-05-23, 2.8.3: 2022-09-02, 2.8.4: 2022-11-16}
  python: 3.10
  pythons: [3.7, 3.10]
  # From here on the generated kernels, which are most of them, have only PTX for the newest target.
  sass: &kepler-to-turing [3.5, 5.0, 6.0, 7.0, 7.5]
- &ptx7
  <<: *python3-10
  patches: {2.9.0: 2022-05-16, 2.9.1: 2022-05-23, 2.9.2: 2022-09-03, 2.9.3: 2022-11-16}
  ptx_isa: 7.0
- {<<: *ptx7, patches: {2.10.0: 2022-09-06, 2.10.1: 2022-11-16}}
- {<<: *ptx7, patches: {2.11.0: 2022-11-18}}
- {<<: *ptx7, patches: {2.11.1: 2023-03-20}, pythons: [3.8, 3.10]}

- &cuda11-8
  patches: {2.12.0: 2023-03-22, 2.12.1: 2023-07-05}
  package: tensorflow
  python: 3.10
  pythons: [3.8, 3.11]
  cuda: 11.8
  cudnn: 8.9.6.50
  compiled_cudnn: 8.6
  older_cudnn: {cudnn: 8.6.0.163, package: nvidia-cudnn-cu11==8.6.0.163}
  pip: [nvidia-cudnn-cu11==8.9.6.50, nvidia-cuda-runtime-cu11==11.8.89, nvidia-cublas-cu11==11.11.3.6,
    nvidia-cufft-cu11==10.9.0.58, nvidia-curand-cu11==10.3.0.86, nvidia-cusolver-cu11==11.4.1.48,
    nvidia-cusparse-cu11==11.7.5.86, nvidia-cuda-cupti-cu11==11.8.87, nvidia-cuda-nvrtc-cu11==11.8.89]
  sass: *kepler-to-turing
  ptx: [8.0]
  ptx_isa: 7.0
  other_kernels: {sass: *kepler-to-ampere, ptx: [8.0], ptx_isa: 7.8}
  source: *read
- {<<: *cuda11-8, patches: {2.13.0: 2023-07-05, 2.13.1: 2023-09-26}, ptx_isa: 7.1}
- <<: *cuda11-8
  patches: {2.14.0: 2023-09-26, 2.14.1: 2023-11-14}
  pythons: [3.9, 3.11]
  ptx_isa: 7.1
  compiled_cudnn: 8.7
  older_cudnn: {cudnn: 8.7.0.84, package: nvidia-cudnn-cu11==8.7.0.84}
  pip: [nvidia-cudnn-cu11==8.9.6.50, nvidia-cuda-runtime-cu11==11.8.89, nvidia-cublas-cu11==11.11.3.6,
    nvidia-cufft-cu11==10.9.0.58, nvidia-curand-cu11==10.3.0.86, nvidia-cusolver-cu11==11.4.1.48,
    nvidia-cusparse-cu11==11.7.5.86, nvidia-cuda-cupti-cu11==11.8.87, nvidia-cuda-nvrtc-cu11==11.8.89,
    nvidia-nccl-cu11==2.16.5, nvidia-cuda-nvcc-cu11==11.8.89]

- &cuda12-2
  patches: {2.15.0.post1: 2023-12-05, 2.15.1: 2024-03-08}
  package: tensorflow
  extra: and-cuda
  python: 3.11
  pythons: [3.9, 3.11]
  cuda: 12.2
  cudnn: 8.9.4.25
  sass: [5.0, 6.0, 7.0, 7.5]
  ptx: [8.0]
  ptx_isa: 7.1
  other_kernels: {sass: [5.0, 6.0, 7.0, 7.5, 8.0], ptx: [8.0], ptx_isa: 8.1}
  source: &metadata the wheel's metadata and kernel headers
- <<: *cuda12-2
  patches: {2.15.0: 2023-11-14}
  extra: ""
  pip: [nvidia-cudnn-cu12==8.9.4.25, nvidia-cuda-runtime-cu12==12.2.140, nvidia-cublas-cu12==12.2.5.6,
    nvidia-cufft-cu12==11.0.8.103, nvidia-curand-cu12==10.3.3.141, nvidia-cusolver-cu12==11.5.2.141,
    nvidia-cusparse-cu12==12.1.2.141, nvidia-cuda-cupti-cu12==12.2.142, nvidia-cuda-nvrtc-cu12==12.2.140,
    nvidia-nccl-cu12==2.16.5, nvidia-cuda-nvcc-cu12==12.2.140, nvidia-nvjitlink-cu12==12.2.140]
- &cuda12-3
  <<: *cuda12-2
  patches: {2.16.1: 2024-03-09, 2.16.2: 2024-06-28}
  python: 3.12
  pythons: [3.9, 3.12]
  cuda: 12.3
  cudnn: 8.9.7.29
  sass: [5.0, 6.0, 7.0, 8.0]
  # Until 2.21 the generated kernels' PTX is for sm_90a, which no later GPU runs. Its header says only 90.
  ptx: [9.0a]
  ptx_isa: 8.0
  other_kernels: {sass: [5.0, 6.0, 7.0, 8.0, 9.0], ptx: [9.0], ptx_isa: 8.1}
- &pascal-to-ada
  <<: *cuda12-3
  patches: {2.17.0: 2024-07-11, 2.17.1: 2024-10-24}
  sass: [6.0, 7.0, 8.0, 8.9]
  ptx_isa: 8.3
  other_kernels: {sass: &pascal-to-hopper [6.0, 7.0, 8.0, 8.9, 9.0], ptx: [9.0], ptx_isa: 8.1}
- &cudnn9
  <<: *pascal-to-ada
  patches: {2.18.0: 2024-10-25, 2.18.1: 2025-03-12}
  cuda: 12.5
  cudnn: 9.3.0.75
  other_kernels: {sass: *pascal-to-hopper, ptx: [9.0], ptx_isa: 8.3}
- &cuda12-5 {<<: *cudnn9, patches: {2.19.0: 2025-03-12, 2.19.1: 2025-08-13}, ptx_isa: 8.5}

# From here on the extra gives ranges, so the row pins what is installed.
- &cuda12-9
  <<: *cuda12-5
  patches: {2.20.0: 2025-08-13}
  pythons: [3.9, 3.13]
  cuda: 12.9
  built_with: 12.5
  cudnn: 9.10.2.21
  compiled_cudnn: 9.3
  pip: [nvidia-cuda-runtime-cu12==12.9.79, nvidia-cudnn-cu12==9.10.2.21]
- {<<: *cuda12-9, patches: {2.21.0: 2026-03-06}, pythons: [3.10, 3.13], ptx: [9.0]}
- {<<: *cuda12-9, patches: {2.22.0: 2026-11-30, 2.22.1: 2026-12-22}, pythons: [3.10, 3.14], compiled_cudnn: 9.10, ptx: [9.0]}
