"""The one training loop, for any network and loss. It runs on a GPU when there is one."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from stroke_eit.errors import StrokeEitError

WARM_UP = 0.03  # of the run

Columns = Sequence[NDArray[Any]]
"""The inputs, then the targets. Each has one entry per row."""
Loss = Callable[..., Tensor]
"""Takes a batch's outputs, then its targets."""


def adamw(parameters: Iterable[nn.Parameter], schedule: Schedule) -> torch.optim.Optimizer:
    return torch.optim.AdamW(parameters, weight_decay=schedule.weight_decay, fused=True)


def cosine(progress: float) -> float:
    return min(progress / WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int
    """For a recipe, each epoch observes every training shard once, with fresh device errors."""
    pool: int = 16
    """How many observed shards are shuffled together."""
    passes: int = 1
    """How often a pool is gone through; more pays where observing costs more than learning."""
    batch: int = 512
    rate: float = 3e-3
    weight_decay: float = 0.05
    optimiser: Callable[[Iterable[nn.Parameter], Schedule], torch.optim.Optimizer] = adamw
    decay: Callable[[float], float] = cosine
    """From the share of the run that is done to a factor of `rate`."""
    bfloat16: bool = False


def fit(
    networks: Sequence[nn.Module],
    pools: Iterable[Columns],
    count: int,
    schedule: Schedule,
    loss: Loss = cross_entropy,
) -> None:
    """Train each network on the same `count` pools, and leave it on the CPU."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    together = nn.ModuleList(networks).to(device).train()
    optimiser = schedule.optimiser(together.parameters(), schedule)
    for index, pool in enumerate(pools):
        tensors = [torch.tensor(column, device=device) for column in pool]
        order = torch.cat([torch.randperm(len(pool[0])) for _ in range(schedule.passes)]).to(device)
        batches = order.tensor_split(max(1, len(order) // schedule.batch))
        for step, rows in enumerate(batches):
            for group in optimiser.param_groups:
                group["lr"] = schedule.rate * schedule.decay((index + (step + 0.5) / len(batches)) / count)
            inputs, *targets = (tensor[rows] for tensor in tensors)
            optimiser.zero_grad()
            for network in networks:
                with torch.autocast(device, torch.bfloat16, enabled=schedule.bfloat16):
                    outputs = network(inputs)
                loss(outputs.float(), *targets).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
    together.cpu().eval()
    if not all(parameter.isfinite().all() for parameter in together.parameters()):
        raise StrokeEitError("training diverged: check the data for extreme values, or try another seed")
    # Half the digits cost no accuracy, and let the bundle compress.
    for parameter in together.parameters():
        parameter.data = parameter.data.half().float()


def fit_rows(network: nn.Module, columns: Columns, schedule: Schedule, loss: Loss = cross_entropy) -> None:
    """Train on rows that stay the same from epoch to epoch."""
    fit([network], repeat(columns, schedule.epochs), schedule.epochs, schedule, loss)


@torch.no_grad()
def predict(network: nn.Module, inputs: NDArray[np.float32], batch: int = 4096) -> NDArray[np.float32]:
    return torch.cat([network.eval()(rows) for rows in torch.tensor(inputs).split(batch)]).numpy()
