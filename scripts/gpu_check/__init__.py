"""The code of scripts/check_gpu.py."""

from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
