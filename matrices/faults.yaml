# Known faults. Each workaround is applied to every release in `versions`, and `envbuild show` gives its reason.
# `change` is only needed where the workaround is in the release's own row.

tensorflow:
  - versions: ">=0"
    variables: {TF_FORCE_GPU_ALLOW_GROWTH: "true"}
    reason: >-
      TensorFlow otherwise takes all of the GPU's memory at once. cuDNN then cannot start, above all on RTX 20 and
      GTX 16 cards, and an LSTM says "Fail to find the dnn implementation".
    source: https://github.com/tensorflow/tensorflow/issues/24496
  - versions: ">=1.14,<2.4"
    variables: {TF_CUDNN_RESET_RND_GEN_STATE: "1"}
    reason: >-
      A cached cuDNN RNN descriptor ignores the sequence length, so some batches fail with
      CUDNN_STATUS_EXECUTION_FAILED. Users still hit it on 1.15.4, which has the patch; the lines around 1.15 are
      assumed to share it. It costs about 1.4% of an epoch.
    source: https://github.com/tensorflow/tensorflow/issues/41630
  - versions: "<2.1"
    change: tensorflow-gpu stands in for tensorflow
    reason: >-
      Before 2.1 the wheels named tensorflow are CPU-only (1.15.0 aside), and overwrite the GPU build when another
      package requires them.
    source: https://github.com/tensorflow/tensorflow/issues/36347
  - versions: ">=1.15,<2.1"
    change: cuDNN 7.6
    reason: The documentation says 7.4, but the wheel was compiled with 7.6 and refuses anything older.
    source: https://github.com/tensorflow/tensorflow/issues/35376
  - versions: "<2.10"
    constraints: ["protobuf<3.21"]
    is_fatal: true
    reason: 'With protobuf 4, importing TensorFlow fails with "Descriptors cannot not be created directly".'
    source: https://github.com/tensorflow/tensorflow/issues/56266
  - versions: "<2.6"
    constraints: ["numpy<1.20"]
    reason: With NumPy 1.20, a Keras LSTM fails with "Cannot convert a symbolic Tensor".
    source: https://github.com/ContinuumIO/anaconda-issues/issues/12604
  - versions: ">=2.6,<2.18"
    constraints: ["numpy<2"]
    is_fatal: true
    reason: These wheels were compiled against NumPy 1, and some declare no ceiling.
    source: the wheels' metadata
  - versions: ">=2.20,<2.22"
    constraints: ["numpy<2.6"]
    reason: NumPy 2.6 breaks the import of 2.22. These lines declare no ceiling either, and are assumed to share the fault.
    source: importing tensorflow 2.22.1
  - versions: "==2.22.*"
    constraints: ["numpy<2.6"]
    is_fatal: true
    reason: With NumPy 2.6, importing TensorFlow fails with "object has no attribute '_tf_api_names'".
    source: importing tensorflow 2.22.1
  - versions: "<2.5"
    constraints: ["h5py<3"]
    reason: h5py 3 returns text where Keras expects bytes, so saved models do not load. Only late patches declare this.
    source: the metadata of tensorflow-gpu 1.15.5
  - versions: "==1.14.*"
    constraints: ["gast<0.3"]
    reason: AutoGraph needs the node classes of gast 0.2. The next release pins it; this one does not.
    source: the metadata of tensorflow-gpu 1.15.0
  - versions: "==2.6.*"
    constraints: ["keras<2.7", "tensorflow-estimator<2.7"]
    reason: Early patches admit Keras 2.7, which fails on import. Later patches declare this.
    source: the metadata of tensorflow 2.6.0 and 2.6.2
  - versions: ">=2.4,<2.14"
    pip: [nvidia-cuda-nvcc-cu11==11.8.89]
    reason: >-
      XLA needs ptxas and libdevice, which the runtime libraries lack, and from 2.11 Keras's optimizers use XLA.
      The ptxas of CUDA 11.8 knows RTX 40 cards, and any CUDA 11 driver from 450.80.02 loads its code.
    source: https://github.com/keras-team/tf-keras/issues/62
  - versions: ">=2.5,<2.15"
    cudnn: ">=8.9.2"
    change: cuDNN 8.9
    reason: >-
      With the documented cuDNN, 8.1 to 8.7, masked LSTMs and GRUs give wrong results or crash at random. 8.9.2 mends
      that. It has no code for Kepler, for which there is a name that ends in the older cuDNN.
    source: https://github.com/tensorflow/tensorflow/issues/50735
  - versions: ">=2.5,<2.15"
    cudnn: "<8.9.2"
    variables: {CUDA_LAUNCH_BLOCKING: "1"}
    reason: >-
      With this cuDNN, masked LSTMs and GRUs give wrong results or crash at random, unless each kernel is waited for.
      That slows training. A model with no masked recurrent layer can set it to 0.
    source: https://github.com/tensorflow/tensorflow/issues/60192
  - versions: ">=2.14,<=2.15.0"
    change: NVIDIA's wheels by name, in place of [and-cuda]
    reason: The extra also asks for TensorRT, which training does not use and which no longer installs for every Python.
    source: the wheels' metadata
  - versions: ">=2.20"
    change: &cudnn-for-old-cards cuDNN 9.10 with CUDA 12
    reason: &cudnn-dropped-cards The newest cuDNN would be taken otherwise, and 9.11 dropped Maxwell, Pascal and Volta.
    source: &cudnn-source https://github.com/immich-app/immich/pull/23110

torch:
  - versions: ">=0"
    pip: [numpy]
    reason: PyTorch does not require NumPy, yet nearly all code that uses it does, and so does the check.
    source: the wheels' metadata
  - versions: "<2.3"
    constraints: ["numpy<2"]
    reason: These wheels were compiled against NumPy 1. With NumPy 2, Tensor.numpy() fails.
    source: https://numpy.org/doc/stable/user/troubleshooting-importerror.html
  - versions: ">=1.11,<2.2"
    constraints: ["setuptools<70"]
    reason: torch.utils.cpp_extension imports pkg_resources.packaging, which setuptools 70 removed.
    source: torch/utils/cpp_extension.py in the wheel
  - versions: "<2"
    cuda: ">=11.6,<11.8"
    pip: [nvidia-cufft-cu11==10.9.0.58]
    variables: {ENVBUILD_TORCH_PRELOAD: libcufft.so.10}
    reason: >-
      On RTX 40, L4 and L40 cards, torch.fft and torch.stft fail with CUFFT_INTERNAL_ERROR in the cuFFT that is linked
      into this build. That of CUDA 11.8, which PyTorch 2.0 uses with the same CUDA, is loaded in its place.
    source: https://github.com/pytorch/pytorch/issues/88038
  - versions: ">=2.0"
    debian: [gcc, g++, libc6-dev]
    reason: torch.compile builds its kernel launchers with a C compiler, and its CPU kernels with a C++ compiler.
    source: torch/_inductor in the wheel

jax:
  - versions: ">=0.6"
    cuda: "==12.*"
    change: *cudnn-for-old-cards
    reason: *cudnn-dropped-cards
    source: *cudnn-source
  - versions: "==0.4.35"
    constraints: ["jax-cuda12-plugin==0.4.34"]
    reason: This release's extra pins jaxlib 0.4.34, yet admits the plugin of 0.4.35.
    source: the wheel's metadata

kaldi:
  - versions: ">=0"
    pip: [numpy]
    reason: The check computes its reference with NumPy.
    source: envbuild-check
