"""Objects from settings, with a mistyped value named before it can do harm."""

from collections.abc import Mapping
from inspect import getattr_static
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate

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
    """Calls `_target_`. The objects in `given` are passed on untouched."""
    _check(name, settings)
    # The settings are resolved, so any "${" left in them is the user's own text.
    config = _literal(settings)
    try:
        return instantiate(config, _partial_=True, _convert_="all")(**given)
    except (InstantiationException, TypeError, ValueError) as error:
        cause: BaseException = error
        while isinstance(cause, InstantiationException) and cause.__cause__:
            cause = cause.__cause__
        if isinstance(cause, SemaugError):
            raise cause from None
        raise SemaugError(f"The settings of {name} don't work: {first_line(cause)}") from error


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


def _check(name: str, settings: Mapping[str, Any]) -> None:
    try:
        target = get_object(settings["_target_"])
        hints = get_type_hints(
            getattr_static(target, "__init__") if isinstance(target, type) else target
        )
    except ImportError as error:
        raise SemaugError(f"{name}._target_ can't be imported: {first_line(error)}") from error
    except NameError:
        hints = {}
    for key, value in settings.items():
        if isinstance(value, Mapping) and "_target_" in value:
            _check(f"{name}.{key}", value)
        elif key in hints:
            check_value(f"{name}.{key}", value, hints[key])


def _literal(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literal(item) for item in value]
    return value.replace("${", r"\${") if isinstance(value, str) else value
