"""Cross-frame attention: every frame also looks at the same few anchor frames, or at all."""

import torch
import torch.nn.functional as F
from diffusers import UNet2DConditionModel
from diffusers.models.attention_processor import Attention
from einops import rearrange, repeat
from torch import Tensor


class AnchorAttention:
    """A self-attention processor for batches whose first frames are the anchors.

    What a frame sees doesn't depend on its neighbours in the batch, so chunks leave no seam.

    Attributes:
        anchors: How many frames lead each group. With 0 this is ordinary attention. With None
            every frame sees its whole group, as in DAAG, and so does depend on the batch.
        groups: 2 where a batch holds every frame both without and with the prompt, else 1.
    """

    def __init__(self, unet: UNet2DConditionModel) -> None:
        self.anchors: int | None = 0
        self.groups = 1
        for module in unet.modules():
            if isinstance(module, Attention) and not module.is_cross_attention:
                module.set_processor(self)

    def __call__(
        self,
        attn: Attention,
        hidden_states: Tensor,
        encoder_hidden_states: None = None,
        attention_mask: None = None,
    ) -> Tensor:
        """(B, N, D) to (B, N, D)."""
        query, key, value = (
            rearrange(project(hidden_states), "b n (h d) -> b h n d", h=attn.heads)
            for project in (attn.to_q, attn.to_k, attn.to_v)
        )
        mixed = F.scaled_dot_product_attention(query, self._widen(key), self._widen(value))
        return attn.to_out[0](rearrange(mixed, "b h n d -> b n (h d)"))

    def _widen(self, own: Tensor) -> Tensor:
        if self.anchors == 0:
            return own
        grouped = rearrange(own, "(g f) h n d -> g f h n d", g=self.groups)
        shared = repeat(
            grouped[:, : self.anchors], "g a h n d -> (g f) h (a n) d", f=grouped.shape[1]
        )
        return shared if self.anchors is None else torch.cat([own, shared], dim=2)
