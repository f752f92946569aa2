"""What envbuild assumes of NVIDIA's driver, against a real one. With no GPU these fail."""

import os
import unittest
from unittest import mock

from envbuild.check.on_host import query_driver
from envbuild.matrix.hosts import detect_host, parse_gpu
from envbuild.model.versions import numbers


def query_with(visible):
    with mock.patch.dict(os.environ, CUDA_VISIBLE_DEVICES=visible):
        return query_driver()


class Driver(unittest.TestCase):
    def setUp(self):
        self.cuda, self.host = query_driver(), detect_host()
        self.assertTrue(self.cuda.gpus, "CUDA finds no GPU.")

    def test_cuda_and_nvml_give_a_gpu_the_same_uuid_and_capability(self):
        of_nvml = {uuid: gpu.capability for uuid, gpu in zip(self.host.uuids, self.host.gpus, strict=True)}
        for gpu in self.cuda.gpus:
            self.assertEqual(of_nvml.get(gpu.uuid), gpu.capability, gpu.name)

    def test_the_cuda_librarys_release_is_read_and_is_no_older_than_the_kernel_modules(self):
        if os.path.exists("/dev/dxg"):
            self.skipTest("WSL's library has no release in its name.")
        self.assertGreaterEqual(numbers(self.cuda.driver.version or ""), numbers(self.host.driver))

    def test_the_table_of_cards_knows_this_one(self):
        for gpu in self.cuda.gpus:
            self.assertEqual(parse_gpu(gpu.name).capability, gpu.capability, gpu.name)

    def test_a_uuid_selects_its_gpu(self):
        last = self.cuda.gpus[-1]
        self.assertEqual([gpu.uuid for gpu in query_with(last.uuid).gpus], [last.uuid])

    def test_a_variable_that_hides_the_gpu_is_blamed_and_the_gpu_is_named(self):
        hidden = query_with("-1")
        self.assertEqual([one.cause for one in hidden.findings], ["gpu-not-exposed"])
        self.assertIn("CUDA_VISIBLE_DEVICES", hidden.findings[0].message)
        self.assertIn(self.cuda.gpus[0].name, hidden.findings[0].message)
