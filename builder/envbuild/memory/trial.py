"""Trains on ever larger batches until one does not fit. It runs in the user's Python, 3.6 or newer."""

import json
import sys
from typing import Any, Dict, Optional

import torch

_PRECISION = 0.02


class Trainer:
    def __init__(self, job: Dict[str, Any]) -> None:
        self.job = job
        self.lstm = torch.nn.LSTM(
            job["features"], job["cells"], job["layers"], bidirectional=job["bidirectional"]
        )
        self.output = torch.nn.Linear(job["cells"] * (2 if job["bidirectional"] else 1), job["outputs"])
        self.optimizer = torch.optim.Adam(torch.nn.ModuleList([self.lstm, self.output]).cuda().parameters())

    def step(self, batch: int) -> None:
        length = self.job["sequence_frames"]
        features = torch.randn(length, batch, self.job["features"], device="cuda")
        targets = torch.zeros(length * batch, dtype=torch.long, device="cuda")
        self.optimizer.zero_grad()
        scores = self.output(self.lstm(features)[0])
        torch.nn.functional.cross_entropy(scores.flatten(0, 1), targets).backward()
        self.optimizer.step()
        torch.cuda.synchronize()

    def peak(self, batch: int) -> Optional[int]:
        """The most bytes that a step holds at once, or None if it does not fit."""
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        try:
            self.step(batch)
        except RuntimeError as error:
            # cuDNN also refuses a batch that is too large for it to index.
            if not any(words in str(error) for words in ("out of memory", "ALLOC_FAILED", "NOT_SUPPORTED")):
                raise
            return None
        return int(torch.cuda.max_memory_allocated())


def search(job: Dict[str, Any]) -> Dict[str, Any]:
    trainer = Trainer(job)
    card = torch.cuda.get_device_properties(0)
    if job["allocator_bytes"] < card.total_memory:
        torch.cuda.set_per_process_memory_fraction(job["allocator_bytes"] / card.total_memory)
    trainer.step(1)  # Adam makes its moments in the first step.
    fits, fails, batch, peak = 0, 0, max(job["batch"], 1), 0
    while not fails or fails - fits > max(1, fits * _PRECISION):
        held = trainer.peak(batch)
        if held is None:
            fails = batch
        else:
            fits, peak = batch, held
        batch = (fits + fails) // 2 if fails else batch + batch // 3 + 1
    return {"gpu": card.name, "batch": fits, "frames": fits * job["sequence_frames"], "peak_bytes": peak}


if __name__ == "__main__":
    print(json.dumps(search(json.loads(sys.argv[1]))))
