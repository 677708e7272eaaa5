"""A chat model that transformers runs in this process."""

from functools import cached_property
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from semaug.errors import SemaugError
from semaug.language.base import Chat
from semaug.store.pretrained import Pretrained, best_device

ADVICE = "Set llm.model to a chat model's id or folder, or use llm=openai."


class LocalLLM:
    """
    Args:
        model: A Hugging Face id, `id@revision` or a folder.
    """

    def __init__(self, model: str, device: str | None = None) -> None:
        self.source, self.device = Pretrained(model, ADVICE), device

    def describe(self) -> dict[str, Any]:
        return {"name": "local", "weights": self.source.fingerprint()}

    def ask(self, chat: Chat, most_tokens: int) -> str:
        tokenizer, model = self._models
        inputs = tokenizer.apply_chat_template(
            list(chat), add_generation_prompt=True, return_dict=True, return_tensors="pt"
        ).to(model.device)
        with torch.inference_mode():
            output = model.generate(**inputs, max_new_tokens=most_tokens, do_sample=False)
        return tokenizer.decode(output[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    @cached_property
    def _models(self) -> tuple[Any, Any]:
        tokenizer = self.source.load(AutoTokenizer, trust_remote_code=False)
        if not tokenizer.chat_template:
            raise SemaugError(f"{self.source.source!r} has no chat template. {ADVICE}")
        device = best_device(self.device)
        dtype = "auto" if device.type == "cuda" else torch.float32
        model = self.source.load(AutoModelForCausalLM, trust_remote_code=False, dtype=dtype)
        return tokenizer, model.to(device).eval()
