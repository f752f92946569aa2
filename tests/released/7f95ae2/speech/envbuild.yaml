format: 1
name: speech
framework: tf1.15-cu10.0
python: "3.7"
as_of: 2021-06-01
pip:
  - tqdm>=4.50
  - SoundFile
constraints:
  - tqdm<4.61
debian:
  - libsndfile1
variables:
  PYTHONPATH: /workspace/src
  OMP_NUM_THREADS: 4
copy: [src]
command: python src/train.py --epochs 1
checks:
  - python -c "import soundfile, tqdm"
