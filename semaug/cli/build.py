"""Objects from settings, with a mistyped value named before it can do harm."""

from collections.abc import Mapping
from inspect import getattr_static
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from hydra.utils import get_object
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from semaug.errors import SemaugError, first_line

Settings = dict[str, Any]

# For each plain annotation, the types of value that it takes, and its name in a message.
PLAIN: dict[Any, tuple[tuple[type, ...], str]] = {
    bool: ((bool,), "true or false"),
    int: ((int,), "a whole number"),
    float: ((int, float), "a number"),
    str: ((str,), "text"),
    NoneType: ((NoneType,), "null"),
}


def build(name: str, settings: Mapping[str, Any], **given: Any) -> Any:
    """Calls `_target_`. The objects in `given` are passed on untouched.

    Hydra's `instantiate` would resolve the settings again, and run any "${" in a user's text.
    """
    try:
        target = get_object(settings["_target_"])
    except (ImportError, ValueError) as error:
        raise SemaugError(f"{name}._target_ can't be imported: {first_line(error)}") from error
    hints = _hints(target)
    arguments = {}
    for key, value in without(settings, "_target_").items():
        check_value(f"{name}.{key}", value, hints.get(key))
        arguments[key] = _argument(f"{name}.{key}", value)
    try:
        return target(**arguments | given)
    except (TypeError, ValueError, MisconfigurationException) as error:
        raise SemaugError(f"The settings of {name} don't work: {first_line(error)}") from error


def without(settings: Mapping[str, Any], *keys: str) -> Settings:
    return {key: value for key, value in settings.items() if key not in keys}


def check_value(key: str, value: object, annotation: Any) -> None:
    is_union = get_origin(annotation) in (Union, UnionType)
    options = get_args(annotation) if is_union else (annotation,)
    if all(option in PLAIN for option in options) and not any(
        type(value) in PLAIN[option][0] for option in options
    ):
        wanted = " or ".join(PLAIN[option][1] for option in options)
        raise SemaugError(f"{key} must be {wanted}, not {value!r}.")


def _argument(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_argument(name, item) for item in value]
    return build(name, value) if isinstance(value, Mapping) and "_target_" in value else value


def _hints(target: Any) -> dict[str, Any]:
    try:
        return get_type_hints(
            getattr_static(target, "__init__") if isinstance(target, type) else target
        )
    # Other libraries' annotations may name what they never import.
    except NameError:
        return {}
