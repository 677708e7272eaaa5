"""What is asked of a language model, and the cache that spares asking twice."""

from collections.abc import Sequence
from typing import Any, Protocol

from semaug.store.cache import Cache
from semaug.store.files import locked, read_json, write_json
from semaug.store.keys import key_of

# Turns with a `role` and a `content`, as chat models take them.
Chat = Sequence[dict[str, str]]


class LLM(Protocol):
    def describe(self) -> dict[str, Any]:
        """What shapes its replies, as JSON values. Never a secret."""

    def ask(self, chat: Chat, most_tokens: int) -> str: ...


class CachedLLM:
    """A served model answers differently each time, which would change the edits between runs."""

    def __init__(self, llm: LLM, cache: Cache) -> None:
        self.llm, self.cache = llm, cache

    def describe(self) -> dict[str, Any]:
        return self.llm.describe()

    def ask(self, chat: Chat, most_tokens: int) -> str:
        path = self.cache.reply(key_of(self.describe(), chat, most_tokens))
        with locked(path):
            try:
                return str(read_json(path)["reply"])
            except (FileNotFoundError, ValueError, KeyError):
                reply = self.llm.ask(chat, most_tokens)
            write_json(path, {"llm": self.describe(), "question": chat[-1], "reply": reply})
        return reply


def few_shot(job: str, examples: Sequence[tuple[str, str]], question: str) -> Chat:
    """The question has a turn to itself, so that a user's words can't pass for an example."""
    turns = [("system", job)]
    for asked, answered in examples:
        turns += [("user", asked), ("assistant", answered)]
    return [{"role": role, "content": text} for role, text in (*turns, ("user", question))]
