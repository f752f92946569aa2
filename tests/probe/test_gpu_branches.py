"""The back ends' GPU branches on the real frameworks, with cuDNN emulated on the CPU. This is no GPU pass."""

import pytest

from tests.probe.real_pythons import RealPython

pytestmark = [pytest.mark.heavy, pytest.mark.timeout(1800)]

XLA_TOOLS = ("nvidia-cuda-nvcc", "nvidia-nvvm", "nvidia-cuda-runtime")


def test_compiled_for_an_h100_jax_gives_cudnn_batch_major_memory(tmp_path):
    python = RealPython(
        "jax0.11-cu13", tmp_path, lambda wheel: wheel in XLA_TOOLS or not wheel.startswith("nvidia-")
    )
    found = python.run("jax_h100.py")
    assert found["calls"] == [["backward", "forward"], ["forward"]] * 3
    assert max(found["errors"]) < 1e-5
    layouts = [axes for step in found["layouts"] for call in step.values() for axes in call]
    assert {tuple(axes) for axes in layouts} == {(0, 1, 2)}
