"""Real failures and real memory use, in the Python that ENVBUILD_GPU_PYTHON names. With no GPU these fail."""

import io
import os
import subprocess
import sys
import unittest

from envbuild.diagnose import diagnose
from envbuild.memory.budget import budget
from envbuild.memory.measure import measure_limit
from envbuild.memory.model import TOOLKITS, Topology

PYTHON = os.environ.get("ENVBUILD_GPU_PYTHON", sys.executable)
ON_THE_GPU = "The GPU works."
STARTS = {
    "torch": "import torch; torch.ones(1, device='cuda').item()",
    "jax": "import jax; jax.devices('gpu'); jax.numpy.ones(1).block_until_ready()",
}


def run(code):
    variables = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run([PYTHON, "-B", "-u", "-c", code], env=variables, timeout=120, **output)


class Frameworks(unittest.TestCase):
    def need(self, framework):
        if run(f"import importlib.util; assert importlib.util.find_spec({framework!r})").returncode:
            self.skipTest(f"This Python has no {framework}.")

    def diagnosed(self, framework, mistake):
        """The errors that `diagnose` finds when a program that has reached the GPU makes this mistake."""
        self.need(framework)
        done = run(f"{STARTS[framework]}\nprint({ON_THE_GPU!r})\n{mistake}")
        sys.stderr.write(log := done.stdout.decode(errors="replace"))
        self.assertTrue(ON_THE_GPU in log.splitlines(), f"{framework} did not reach a GPU.")
        self.assertNotEqual(done.returncode, 0)
        return [one.cause for one in diagnose(io.BytesIO(done.stdout)) if one.severity == "error"]

    def test_pytorch_out_of_memory_is_diagnosed(self):
        self.assertEqual(self.diagnosed("torch", "torch.empty(1 << 40, device='cuda')"), ["out-of-memory"])

    def test_jax_out_of_memory_is_diagnosed(self):
        mistake = "jax.numpy.ones((1 << 20, 1 << 19)).block_until_ready()"
        self.assertEqual(self.diagnosed("jax", mistake), ["out-of-memory"])

    def test_a_bad_label_is_not_blamed_on_the_environment(self):
        scores, labels = "torch.ones(1, 3, device='cuda')", "torch.tensor([7], device='cuda')"
        mistake = f"torch.nn.functional.cross_entropy({scores}, {labels}).item()"
        self.assertEqual(self.diagnosed("torch", mistake), [])

    def test_the_advised_batch_trains_for_a_network_that_the_estimate_was_not_fitted_to(self):
        self.need("torch")
        net = Topology(layers=4, cells=384, features=64, bidirectional=True, outputs=200, labels=100)
        advice = budget("pytorch", net, 3 << 30, 300)
        measured = measure_limit(PYTHON, net, advice, 3 << 30)
        self.assertGreaterEqual(measured.batch, advice.batch)
        expected = sum(use.at(measured.frames) for use in TOOLKITS["pytorch"].uses(net))
        self.assertAlmostEqual(measured.peak_bytes / expected, 1, delta=0.15)
