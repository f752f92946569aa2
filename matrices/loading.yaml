# How each framework finds its native code and CUDA at run time. The audit follows the same steps on paper.
# Paths are patterns below a folder on sys.path. Read from the wheels of TensorFlow 1.15.5, 2.15.1 and 2.22.1,
# PyTorch 1.12.1, jax-cuda12-pjrt 0.6.2 and nvidia-cudnn-cu12 9.1.0.70.

frameworks:
  tensorflow:
    package: tensorflow
    core: [tensorflow/python/_pywrap_tensorflow_internal.so, tensorflow_core/python/_pywrap_tensorflow_internal.so]
    own: tensorflow
    opens: [cudart, cublas, cusparse, cusolver, cufft]
    opens_cudnn: true
    opens_before: {curand: "2.11"}
    opener: libtensorflow_framework
    build_files:
      - tensorflow*/include/external/local_config_cuda/cuda/cuda/cuda_config.h
      - tensorflow*/python/platform/build_info.py
    cuda_version: (?:TF_CUDA_VERSION "|'cuda_version', '|cuda_version_number = ')(\d\d?\.\d\d?)
    cudnn_major: (?:TF_CUDNN_VERSION "|'cudnn_version', '|cudnn_version_number = ')(\d\d?)
    cpu_build: is_cuda_build(?:',| =) False
    cudnn_header: tensorflow/include/external/*cud*/include/cudnn_version.h
    xla_from: "2.11"
  torch:
    package: torch
    first: [torch/lib/libtorch_global_deps.so, torch/lib/libtorch_cuda_linalg.so]
    core: [torch/_C.*so]
    own: ^lib(torch|caffe2|c10)|^_C\.
    searches_wheels: true
    build_files: [torch/version.py]
    cuda_version: (?m)^cuda\b[^=\n]{0,40}= '(\d\d?\.\d\d?)
    cpu_build: (?m)^cuda\b[^=\n]{0,40}= None
  jax:
    package: jaxlib
    core: [jaxlib/_jax.so, jaxlib/xla_extension.so, jaxlib/xla_extension/__init__*.so]
    plugins: [jax_plugins/xla_cuda*/xla_cuda_plugin.so]
    plugin_distribution: jax-cuda\d+-(plugin|pjrt)
    own: xla|jax
    # The plugin checks CUPTI's version as it starts, and gives up without it.
    opens: [cudart, cublas, cusparse, cusolver, cufft, cupti]
    opens_cudnn: true
    opener: xla_cuda_plugin|xla_extension
    searches_wheels: true
    xla_from: "0"
  kaldi:
    program: nnet3-train
    own: kaldi|^nnet3-

# The number in each library's soname, from the given CUDA on. X and Y are CUDA's own major and minor.
sonames:
  "8.0": {cudart: X.Y, cupti: X.Y, cublas: X.Y, cufft: X.Y, curand: X.Y, cusolver: X.Y, cusparse: X.Y}
  "10.1": {cudart: X.Y, cupti: X.Y, cublas: "10", cufft: "10", curand: "10", cusolver: "10", cusparse: "10"}
  "11.0": {cudart: "11.0", cupti: X.Y, cublas: "11", cufft: "10", curand: "10", cusolver: "10", cusparse: "11"}
  "11.1": {cudart: "11.0", cupti: X.Y, cublas: "11", cufft: "10", curand: "10", cusolver: "11", cusparse: "11"}
  "12.0": {cudart: X, cupti: X, cublas: X, cufft: "11", curand: "10", cusolver: "11", cusparse: "12"}
  "13.0": {cudart: X, cupti: X, cublas: X, cufft: "12", curand: "10", cusolver: "12", cusparse: "12"}

# What cuDNN opens on first use, by its major version.
cudnn_parts:
  "8": [ops_infer, ops_train, cnn_infer, cnn_train, adv_infer, adv_train]
  "9": [graph, ops, cnn, adv, heuristic, engines_precompiled, engines_runtime_compiled]

cuda_library: ^lib(cu(dart|blas|fft|rand|solver|sparse|pti|file|dnn|tensor)|nccl|nv(rtc|JitLink|ToolsExt|shmem|jpeg)|npp)
# These come with the host's driver, so no image lacks them.
driver_library: ^lib(cuda\.so|nvidia-|nvcuvid)
