"""The optimiser and the resumable loop that every part of the model is trained with."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

import torch
from torch import Tensor, nn

from training.data import World

_CHECKPOINT_EVERY = 100


@dataclass(frozen=True)
class Run:
    """What all the parts of one model are trained with."""

    world: World
    work: Path
    """The folder of the checkpoints."""
    seed: int = 0
    bfloat16: bool = False

    def seed_for(self, number: int) -> int:
        """Returns a seed that no run with another `seed` uses."""
        return self.seed * 1_000_000 + number

    def autocast(self) -> torch.autocast:
        return torch.autocast("cpu", torch.bfloat16, enabled=self.bfloat16)


def fit(
    run: Run,
    name: str,
    model: nn.Module,
    loss_at: Callable[[int, Random], Tensor],
    steps: int,
    rate: float,
) -> None:
    """Trains up to `steps`, resuming from the checkpoint called `name` if there is one.

    Each step is seeded by its number, so a resumed run sees the batches an unbroken one would.
    """
    file = run.work / f"{name}.pt"
    optimisers = _optimisers(model, rate, torch.bfloat16 if run.bfloat16 else torch.float32)
    parts: list[nn.Module | torch.optim.Optimizer] = [model, *optimisers]
    done = 0
    if file.exists():
        done, states = torch.load(file)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    losses = []
    since = time.monotonic()
    model.train()
    for step in range(done + 1, steps + 1):
        torch.manual_seed(run.seed_for(step))
        with run.autocast():
            loss = loss_at(step, Random(run.seed_for(step)))
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for optimiser in optimisers:
            # The rate warms up, holds, then falls to zero over the last 60%, replacing an EMA.
            optimiser.param_groups[0]["lr"] = rate * min(step / 50, 1, (1 - step / steps) / 0.6)
            optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.item())
        if step % _CHECKPOINT_EVERY == 0 or step == steps:
            unfinished = file.with_suffix(".part")
            torch.save((step, [part.state_dict() for part in parts]), unfinished)
            unfinished.replace(file)
            mean = sum(losses) / len(losses)
            pace = (time.monotonic() - since) / len(losses)
            print(f"{name} {step}/{steps}  loss {mean:.4f}  {pace:.2f} s a step", flush=True)
            losses = []
            since = time.monotonic()
    model.eval()


def _optimisers(model: nn.Module, rate: float, dtype: torch.dtype) -> list[torch.optim.Optimizer]:
    matrices: list[Tensor] = []
    rest: list[Tensor] = []
    for name, weight in model.named_parameters():
        if weight.ndim > 1 and min(weight.shape[:2]) >= 16 and "embeddings" not in name:
            matrices.append(weight)
        else:
            rest.append(weight)
    return [
        _Muon(matrices, {"lr": rate, "dtype": dtype}),
        torch.optim.Adam(rest, rate, (0.9, 0.99), fused=True),
    ]


class _Muon(torch.optim.Optimizer):
    """Orthogonalised momentum (Jordan et al. 2024), scaled to the size of an Adam step.

    torch's own Muon takes no convolutions and works in bfloat16, which most CPUs only emulate.
    """

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for weight in group["params"]:
            if weight.grad is None:
                continue
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
            momentum = self.state[weight]["momentum"].lerp_(weight.grad, 0.07)
            nesterov = weight.grad.lerp(momentum, 0.93)
            update = _orthogonalise(nesterov.flatten(1).to(group["dtype"]))
            size = 0.2 * max(update.shape) ** 0.5
            weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * size)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Runs Newton-Schulz steps that push every singular value towards one."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    x: Tensor = matrix / (torch.linalg.norm(matrix) + 1e-12)
    for _ in range(4):
        gram = x @ x.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        x = torch.addmm(x, polynomial, x, beta=3.4445)
    return x
