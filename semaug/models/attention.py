"""Where in its frames RT-1 looks for an action."""

import torch
from einops import einsum, rearrange, reduce
from torch import Tensor

from semaug.models.rt1 import RT1


@torch.inference_mode()
def attention(model: RT1, frames: Tensor, instruction: str, state: Tensor) -> Tensor:
    """Shares (K, H', W') of the backbone's grid, for frames (T, K, H, W, 3) and state (T, S).

    They are what the last action's slots pay to the last frame's tokens, as a mean over layers and
    heads, spread over the cells that TokenLearner made each token of.
    """
    cells: list[Tensor] = []
    paid: list[Tensor] = []
    hooks = [
        model.token_learner.register_forward_pre_hook(
            lambda learner, inputs: cells.append(learner.shares(*inputs))
        ),
        *(
            layer.register_forward_pre_hook(lambda one, inputs: paid.append(one.shares(*inputs)))
            for layer in model.transformer.layers
        ),
    ]
    try:
        model({"frames": frames[None], "instruction": [instruction], "state": state[None]})
    finally:
        for hook in hooks:
            hook.remove()
    length, cameras = frames.shape[:2]
    grids = cells[0][-cameras:]
    slots = torch.cat(paid)[:, :, -model.transformer.actions :]
    tokens = reduce(slots, "layer head slot (t n) -> t n", "mean", t=length)[-1]
    tokens = rearrange(tokens[: cameras * grids.shape[-1]], "(k n) -> k n", k=cameras)
    return einsum(tokens / tokens.sum(), grids, "k n, k h w n -> k h w")
