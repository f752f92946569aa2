# What `copy` keeps out of images, and which of a project's variables `init` may carry over.

# Folders that hold little but credentials.
folders: [.ssh, .aws, .azure, .gnupg, .kube, .oci, .secrets, .password-store]

# Patterns are in lower case, and match a file's name, or its folder's and its own.
files: [
  .env, .env.*, .env-*, .env_*, "*.env", .envrc, .netrc, _netrc, .pypirc, .npmrc, .git-credentials, .pgpass, .my.cnf,
  .htpasswd, .s3cfg, .boto, .passwd-s3fs, .vault-token, .dockercfg, .databrickscfg, .modal.toml, .comet.config,
  .bash_history, .zsh_history, .python_history,
  id_rsa*, id_dsa*, id_ecdsa*, id_ed25519*, "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.keytab", "*.kdbx",
  kaggle.json, credentials, credentials.json, credentials.toml, credentials.yaml, credentials.yml, credentials.db,
  access_tokens.db, application_default_credentials.json, client_secret*.json, "*service*account*.json",
  secrets.json, secrets.toml, secrets.yaml, secrets.yml, "*.tfstate", "*.tfstate.backup",
  kubeconfig, "*.kubeconfig", rclone.conf, clearml.conf, .docker/config.json, containers/auth.json, pypoetry/auth.toml,
  gh/hosts.yml, .dvc/config.local, .ngc/config,
  huggingface/token, huggingface/stored_tokens, .huggingface/token, .token, hf_token, .hf_token, hf_token.txt,
]

# Among those, the ones that are meant to be shared.
templates: ["*.example", "*.sample", "*.template", "*.dist", "*.pub", "*.py", example.env, sample.env]

# Secret, unless they hold nothing but certificates or public keys.
keys_or_certificates: ["*.pem", "*.key"]

# Secret if they hold a password, or an address with a login.
may_hold_logins: [
  .git/config, .gitconfig, .dvc/config, pip.conf, pip.ini, uv.toml, .condarc, .mambarc, .yarnrc, .yarnrc.yml,
]

# Settings of frameworks and their libraries. A name that suggests a secret is never carried over.
harmless_variables: [
  PYTORCH_*, TORCH_CUDA_ARCH_LIST, TORCH_CUDNN_*, TORCH_NCCL_*, TORCH_DISTRIBUTED_DEBUG, TORCH_LOGS, TF_CPP_*,
  TF_CUDNN_*, TF_GPU_*, TF_XLA_FLAGS, TF_FORCE_*, TF_ENABLE_*, TF_USE_*, KERAS_BACKEND, XLA_FLAGS, XLA_PYTHON_CLIENT_*,
  JAX_ENABLE_*, JAX_DEFAULT_*, CUDA_LAUNCH_BLOCKING, CUDA_MODULE_LOADING, CUDA_DEVICE_ORDER,
  CUDA_DEVICE_MAX_CONNECTIONS, CUBLAS_WORKSPACE_CONFIG, NVIDIA_TF32_OVERRIDE, NVTE_*, FORCE_CUDA, NCCL_DEBUG*, NCCL_ALGO,
  NCCL_PROTO, NCCL_P2P_*, "*_NUM_THREADS", OMP_*, KMP_*, MKL_THREADING_LAYER, TOKENIZERS_PARALLELISM,
  TRANSFORMERS_VERBOSITY, PYTHONHASHSEED, PYTHONIOENCODING, PYTHONWARNINGS, PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION,
  MPLBACKEND, QT_QPA_PLATFORM, SDL_VIDEODRIVER, SDL_AUDIODRIVER, MUJOCO_GL, PYOPENGL_PLATFORM, DGLBACKEND, WANDB_MODE,
  WANDB_PROJECT, SEED, "*_SEED",
]

# Any other variable is carried over if its value is a switch or a small number, but for these:
# they describe another system or its installers, or would hide GPUs.
variables_of_the_old_system: [
  "*VERSION*", "*CUDA*", "*CUDNN*", NV*, "*CONDA*", "*MAMBA*", PIP_*, UV_*, POETRY_*, "*VIRTUAL*", DEBIAN_*, "*USER*",
  "*PROXY*", LD_*, "*VISIBLE_DEVICES",
]
