"""Adds quotes to overrides wherever Hydra's grammar would change or refuse what was typed."""

import re
from typing import Any

from hydra.conf import HydraConf
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import OverrideParseException
from omegaconf import OmegaConf

# Settings that take text, by the last part of their keys. Hydra would read 2024_01_05 as 20240105.
FOLDERS = ("output_dir", "cache_dir", "export", "live")
PATHS = {
    *FOLDERS,
    *("path", "checkpoint", "init_from", "marks", "vetoes", "weights", "photos", "dir"),
    *("model", "depth_model", "upscaler", "lcm_lora", "clip", "text_encoder", "detector", "sam"),
    *("backbone", "namer"),
}
WORDS = {
    *("cameras", "actions", "state", "split", "task", "instruction", "goals", "tasks", "name"),
    *("source", "target", "target_task", "prompts", "negative_prompt", "looks", "region"),
    *("protect", "suggest", "imagine_from", "project", "bgr"),
}
# For `live`, these words name no folder.
SWITCH = {"true": "true", "false": "null"}
# One value, alone or in a list or a sweep. Those in quotes and interpolations stay as they are.
ITEM = re.compile(r"""\s*(?:'(?:\\.|[^'])*'|"(?:\\.|[^"])*"|\$\{.*\})|(?P<bare>[^\[\],]+)""")


def setting_of(override: str) -> str:
    """The key that it sets, adds or removes."""
    return override.lstrip("+~").partition("=")[0]


def overrides_of(hydra: HydraConf) -> list[str]:
    """As they were typed. Reading Hydra's own list resolves each `${...}`, and unescapes it."""
    typed: Any = OmegaConf.to_container(hydra.overrides.task, resolve=False)
    return list(typed)


def quoted(argument: str) -> str:
    """One command-line argument, in the form that Hydra reads as the user meant it."""
    key, is_override, value = argument.partition("=")
    if not is_override or key.startswith("-"):
        return argument
    name = setting_of(argument).rpartition(".")[2]
    if name in FOLDERS and value.startswith(("[", "{")):
        return f"{key}={_quote(value)}"
    # The grammar has no room for accents, brackets or apostrophes outside quotes.
    if _parsed(argument) is OverrideParseException:
        if value.startswith("[") and value.endswith("]"):
            return f"{key}=[{','.join(_quote(item.strip()) for item in value[1:-1].split(','))}]"
        return f"{key}={_quote(value)}"
    if name not in PATHS | WORDS:
        return argument

    def quote_if_changed(item: re.Match[str]) -> str:
        if not (text := (item["bare"] or "").strip()):
            return item[0]
        if name == "live" and text.lower() in SWITCH:
            return SWITCH[text.lower()]
        read = _parsed(f"key={text}")
        changed = isinstance(read, int | float) and (name in PATHS or str(read) != text)
        # Hydra would halve the backslashes that start a Windows network path.
        return _quote(text) if changed or text.startswith("\\\\") else item[0]

    return f"{key}={ITEM.sub(quote_if_changed, value)}"


def _parsed(override: str) -> object:
    try:
        return OverridesParser.create().parse_overrides([override])[0].value()
    except OverrideParseException:
        return OverrideParseException


def _quote(text: str) -> str:
    already = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text if already else QuotedString(text, Quote.single).with_quotes()
