"""Compiles a kernel with Triton for each capability given, and prints the ptxas that it used."""

import re
import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def step(source, target):
    at = tl.arange(0, 128)
    x = tl.load(source + at)
    tl.store(target + at, tl.sin(x) * tl.exp(x) / tl.sum(x, 0))


def note_ptxas(event, details):
    if event == "subprocess.Popen" and "--gpu-name" in str(details[1]):
        used.extend(re.findall(r"/[^\s'\"]+/ptxas[\w-]*", str(details[1])))


used = []
sys.addaudithook(note_ptxas)
names = (0, 1) if triton.__version__.startswith(("3.0.", "3.1.")) else ("source", "target")
for capability in sys.argv[1:]:
    target = GPUTarget("cuda", int(capability.replace(".", "")), 32)
    assert triton.compile(ASTSource(step, dict.fromkeys(names, "*fp32")), target).asm["cubin"]
    print(used.pop())
