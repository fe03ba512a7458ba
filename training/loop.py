"""The training loop: AdamW on a stream of rows, on a GPU when there is one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from edge.manifest import LEFT_LOGIT, LOG_ML
from training.examples import Examples
from training.network import Network

WARM_UP = 0.03  # of the run
AUXILIARY_WEIGHT = 0.3


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int
    """Each epoch observes every training shard once, with fresh device errors."""
    pool: int = 16
    """How many observed shards are shuffled together."""
    passes: int = 1
    """How often a pool is gone through; more pays where observing costs more than learning."""
    batch: int = 512
    rate: float = 3e-3
    weight_decay: float = 0.05
    faint_weight: float = 1.0
    """The weight of a lesion that the verdict does not cover."""
    bfloat16: bool = False


def fit(networks: Sequence[Network], pools: Iterable[Examples], count: int, schedule: Schedule) -> None:
    """Train each network on the same `count` pools, and leave it on the CPU."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    together = nn.ModuleList(networks).to(device).train()
    optimiser = torch.optim.AdamW(together.parameters(), weight_decay=schedule.weight_decay, fused=True)
    for index, pool in enumerate(pools):
        columns = pool.values, pool.label, pool.covered, pool.left, pool.ml, pool.extra
        tensors = [torch.tensor(column, device=device) for column in columns]
        finite = torch.from_numpy(pool.finite).nonzero()[:, 0]
        order = torch.cat([finite[torch.randperm(len(finite))] for _ in range(schedule.passes)]).to(device)
        batches = order.tensor_split(max(1, len(order) // schedule.batch))
        for step, rows in enumerate(batches):
            optimiser.param_groups[0]["lr"] = schedule.rate * _rate(
                (index + (step + 0.5) / len(batches)) / count
            )
            values, *targets = (tensor[rows] for tensor in tensors)
            optimiser.zero_grad()
            for network in networks:
                with torch.autocast(device, torch.bfloat16, enabled=schedule.bfloat16):
                    outputs = network(values)
                _loss(outputs.float(), schedule.faint_weight, *targets).backward()
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
    together.cpu().eval()
    # Half the digits cost no accuracy, and let the bundle compress.
    for parameter in together.parameters():
        parameter.data = parameter.data.half().float()


def _rate(progress: float) -> float:
    return min(progress / WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2


def _loss(
    outputs: Tensor,
    faint_weight: float,
    label: Tensor,
    covered: Tensor,
    left: Tensor,
    ml: Tensor,
    extra: Tensor,
) -> Tensor:
    weight = torch.where(covered, 1.0, faint_weight)
    loss = (weight * nn.functional.cross_entropy(outputs[:, :3], label, reduction="none")).mean()
    if outputs.shape[1] <= LEFT_LOGIT:
        return loss
    side = nn.functional.binary_cross_entropy_with_logits(
        outputs[:, LEFT_LOGIT], left.nan_to_num(), reduction="none"
    )
    targets = torch.column_stack([ml.log(), extra])[:, : outputs.shape[1] - LOG_ML]
    guesses = outputs[:, LOG_ML : LOG_ML + targets.shape[1]]
    misses = nn.functional.smooth_l1_loss(guesses, targets.nan_to_num(), reduction="none")
    return loss + AUXILIARY_WEIGHT * ((side * left.isfinite()).mean() + (misses * targets.isfinite()).mean())
