# CUDA toolkits and cuDNN releases, on Linux x86_64.

# driver: the one that the toolkit came with. An older driver cannot compile the newest PTX that it writes.
# compatible_driver: the lowest that runs its machine code, by minor-version compatibility (CUDA 11 and later).
# gpus: the lowest and highest capability that it compiles for.
# cufft_fails_on: where its cuFFT fails with CUFFT_INTERNAL_ERROR (pytorch/pytorch#88038 and #89556).
# Sources: NVIDIA's toolkit release notes and minor-version compatibility page; CUDA.jl's compatibility.jl.
toolkits:
  8.0: {driver: 367.48, gpus: [2.0, 6.2]}
  9.0: {driver: 384.81, gpus: [3.0, 7.0], unreliable: {7.5: "cuBLAS 9 is reported to fail on Turing (tensorflow/tensorflow#23027)"}}
  9.1: {driver: 390.46, gpus: [3.0, 7.0]}
  9.2: {driver: 396.26, gpus: [3.0, 7.2]}
  10.0: {driver: 410.48, gpus: [3.0, 7.5]}
  10.1: {driver: 418.39, gpus: [3.0, 7.5]}
  10.2: {driver: 440.33, gpus: [3.0, 7.5]}
  11.0: {driver: 450.51.05, compatible_driver: 450.36.06, gpus: [3.5, 8.0]}
  11.1: {driver: 455.23, compatible_driver: 450.80.02, gpus: [3.5, 8.6]}
  11.2: {driver: 460.27.03, compatible_driver: 450.80.02, gpus: [3.5, 8.6]}
  11.3: {driver: 465.19.01, compatible_driver: 450.80.02, gpus: [3.5, 8.6]}
  11.4: {driver: 470.42.01, compatible_driver: 450.80.02, gpus: [3.5, 8.7]}
  11.5: {driver: 495.29.05, compatible_driver: 450.80.02, gpus: [3.5, 8.7]}
  11.6: {driver: 510.39.01, compatible_driver: 450.80.02, gpus: [3.5, 8.7], cufft_fails_on: [8.9]}
  11.7: {driver: 515.43.04, compatible_driver: 450.80.02, gpus: [3.5, 8.7], cufft_fails_on: [8.9]}
  11.8: {driver: 520.61.05, compatible_driver: 450.80.02, gpus: [3.5, 9.0]}
  12.0: {driver: 525.60.13, compatible_driver: 525.60.13, gpus: [5.0, 9.0]}
  12.1: {driver: 530.30.02, compatible_driver: 525.60.13, gpus: [5.0, 9.0]}
  12.2: {driver: 535.54.03, compatible_driver: 525.60.13, gpus: [5.0, 9.0]}
  12.3: {driver: 545.23.06, compatible_driver: 525.60.13, gpus: [5.0, 9.0]}
  12.4: {driver: 550.54.14, compatible_driver: 525.60.13, gpus: [5.0, 9.0]}
  12.5: {driver: 555.42.02, compatible_driver: 525.60.13, gpus: [5.0, 9.0]}
  12.6: {driver: 560.28.03, compatible_driver: 525.60.13, gpus: [5.0, 9.0]}
  12.8: {driver: 570.26, compatible_driver: 525.60.13, gpus: [5.0, 12.0]}
  12.9: {driver: 575.51.03, compatible_driver: 525.60.13, gpus: [5.0, 12.1]}
  13.0: {driver: 580.65.06, compatible_driver: 580, gpus: [7.5, 12.1]}
  13.1: {driver: 590.44.01, compatible_driver: 580, gpus: [7.5, 12.1]}
  13.2: {driver: 595.45.04, compatible_driver: 580, gpus: [7.5, 12.1]}
  13.3: {driver: 610.43.02, compatible_driver: 580, gpus: [7.5, 12.1]}
  # For these two only the driver's branch is known, from the names of the cuda-compat packages.
  13.4: {driver: 615, compatible_driver: 580, gpus: [7.5, 12.1]}
  13.5: {driver: 620, compatible_driver: 580, gpus: [7.5, 12.1]}

# The distributions that hold a part of CUDA. An environment chooses these itself.
wheels: 'cuda-toolkit|nvidia-(cuda-(runtime|nvcc|nvrtc|cupti|crt)|cu(blas|dnn|fft|file|rand|solver|sparse|sparselt)|nccl|nv(jitlink|shmem|tx|vm))(-cu[0-9]+)?'

# The lowest and highest capability that cuDNN supports, from each version until the next entry.
# Source: NVIDIA's cuDNN support matrices. 7.6 (ends at Turing) and 9.11 (drops Maxwell, Pascal and Volta)
# were looked up, and 8.9's kernels read; the other bounds are from memory of those matrices.
cudnn:
  6: [3.0, 6.2]
  7.0: [3.0, 7.2]
  7.3: [3.0, 7.5]
  8.0: [3.0, 8.6]
  8.6: [3.5, 9.0]
  8.8: [5.0, 9.0]
  9.7: [5.0, 12.1]
  9.11: [7.5, 12.1]

# The first CUDA to write each version of PTX. Any other X.Y came with CUDA (X+4).Y.
ptx_versions: {"5.0": "8.0", "6.0": "9.0", "6.1": "9.1", "6.2": "9.2", "6.3": "10.0", "6.4": "10.1", "6.5": "10.2",
               "8.6": "12.8", "8.7": "12.8", "8.8": "12.9"}

# The copies of ptxas in Triton, from each version until the next entry: their CUDA, and the GPUs that Triton uses each
# for. torch.compile refuses GPUs before 7.0, and from 9.0 Triton asks for code that runs on one chip alone.
# Source: the wheels of every release line from 2.0 to 3.9.
triton:
  2.0: [{cuda: 12.0, sass: &to-hopper [7.0, 7.5, 8.0, 9.0a]}]
  2.1: [{cuda: 12.1, sass: *to-hopper}]
  2.2: [{cuda: 12.3, sass: *to-hopper}]
  3.0: [{cuda: 12.4, sass: *to-hopper}]
  3.3: [{cuda: 12.4, sass: *to-hopper}, {cuda: 12.8, sass: [10.0a, 12.0a]}]
  3.4: [{cuda: 12.8, sass: [7.0, 7.5, 8.0, 9.0a, 10.0a, 12.0a]}]
  3.6: [{cuda: 12.8, sass: *to-hopper}, {cuda: 12.9, sass: &blackwell [10.0a, 10.3a, 12.0a, 12.1a]}]
  3.7: [{cuda: 12.8, sass: *to-hopper}, {cuda: 13.1, sass: *blackwell}]
  3.8: [{cuda: 12.9, sass: *to-hopper}, {cuda: 13.3, sass: *blackwell}]
  3.9: [{cuda: 12.9, sass: [7.0, 7.5, 8.0]}, {cuda: 13.4, sass: [9.0a, 10.0a, 10.3a, 12.0a, 12.1a]}]
