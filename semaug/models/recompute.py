"""Training in less memory, by computing again in the backward pass what wasn't kept for it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

# Of the free memory. The rest is for the backward pass itself, the optimiser and an editor.
SHARE = 0.7


def room_for_activations(device: torch.device) -> float:
    """In bytes. A CPU's memory counts as enough."""
    if device.type != "cuda":
        return float("inf")
    unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return SHARE * (torch.cuda.mem_get_info(device)[0] + unused)


def kept_bytes(forward: Callable[[], object]) -> int:
    """How much a forward pass keeps for the backward pass."""
    kept = {}

    def note(tensor: Tensor) -> None:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()

    with torch.autograd.graph.saved_tensors_hooks(note, lambda nothing: nothing):
        forward()
    return sum(storage.nbytes() for storage in kept.values())


def recomputed(forward: Callable[..., Tensor], module: nn.Module, *inputs: Tensor) -> Tensor:
    """`forward(*inputs)`, which runs `module`, with the same gradients and running statistics."""
    return checkpoint(
        forward, *inputs, use_reentrant=False, context_fn=lambda: (nullcontext(), _unseen(module))
    )


@contextmanager
def _unseen(module: nn.Module) -> Iterator[None]:
    """BatchNorm would otherwise count the batch twice."""
    norms = [layer for layer in module.modules() if isinstance(layer, nn.BatchNorm2d)]
    before = [(norm.momentum, norm.num_batches_tracked) for norm in norms]
    for norm in norms:
        norm.momentum, norm.num_batches_tracked = 0.0, None
    try:
        yield
    finally:
        for norm, (momentum, count) in zip(norms, before, strict=True):
            norm.momentum, norm.num_batches_tracked = momentum, count
