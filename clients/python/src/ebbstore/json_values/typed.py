"""Builds values of a declared type from plain data, with cattrs.

Left to itself, cattrs would coerce: 1.5 to an int, None to a str. So all parts of a type that plain data can
stand for are passed through as they are.
"""

import json
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from enum import Enum, EnumMeta
from functools import partial
from types import GenericAlias, NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias, Union, cast, get_args, get_origin

from cattrs import BaseValidationError, Converter, transform_error
from cattrs.cols import is_mapping, list_structure_factory
from cattrs.gen import make_dict_structure_fn
from cattrs.v import format_exception
from typing_extensions import get_type_hints, is_typeddict

from ebbstore.json_values.checks import check_all_read
from ebbstore.json_values.plain import key_text

_Hook: TypeAlias = Callable[[object, object], object]

_UNIONS = (Union, UnionType)
_PLAIN_CONTAINERS = (list, Sequence, MutableSequence, dict, Mapping, MutableMapping, *_UNIONS)
_SCALARS = (str, int, float, bool, NoneType)


def builder_of(kind: object) -> Callable[[object], object] | None:
    """None if plain data is of that type already."""
    return None if _is_plain_type(kind) else partial(_build, kind)


def _build(kind: object, plain: object) -> object:
    try:
        value = _hook_of(kind)(plain, kind)
    except BaseValidationError as error:
        problem, _, path = transform_error(error, format_exception=_describe)[0].rpartition(" @ $")
        raise ValueError(f"${path} does not fit the codec's type: {problem}") from error
    except Exception as error:
        raise ValueError(f"$ does not fit the codec's type: {_describe(error, None)}") from error
    check_all_read(plain, value)
    return value


def _describe(error: BaseException, kind: type | None) -> str:
    return str(error) if isinstance(error, ValueError | TypeError) else format_exception(error, kind)


def _hook_of(kind: object) -> _Hook:
    return _converter.get_structure_hook(kind)


def _pass_through(plain: object, kind: object) -> object:
    return plain


def _build_scalar(plain: object, kind: object) -> object:
    """The hook of a class serves its subclasses too, such as an IntEnum."""
    return kind(plain) if isinstance(kind, EnumMeta) else plain


def _unwrap(kind: object) -> object:
    """The type behind a NewType, an Annotated or a `type` statement."""
    if get_origin(kind) is Annotated:
        return _unwrap(get_args(kind)[0])
    inner = getattr(kind, "__supertype__", None) or getattr(kind, "__value__", None)
    return kind if inner is None or get_args(kind) else _unwrap(inner)


def _is_plain_type(kind: object, enclosing: tuple[object, ...] = ()) -> bool:
    kind = _unwrap(kind)
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if kind in enclosing or kind in _SCALARS:
        return True
    if origin is Literal:
        return not any(isinstance(part, Enum) for part in parts)
    if is_typeddict(origin):
        # The types of its fields may be known only to the type checker.
        with suppress(NameError):
            parts = (*parts, *get_type_hints(origin).values())
    elif _has_other_keys(kind):
        return False
    elif origin not in _PLAIN_CONTAINERS:
        # Any, a type variable and a name in quotes say nothing to build by.
        return origin is object or not (parts or isinstance(origin, type)) or origin is Any
    return all(_is_plain_type(part, (*enclosing, kind)) for part in parts)


def _key_reader(kind: object) -> Callable[[str], object] | None:
    """None for keys that stay text."""
    kind = _unwrap(kind)
    if kind in (int, float, bool):
        return json.loads
    choices = (
        list(kind) if isinstance(kind, EnumMeta) else get_args(kind) if get_origin(kind) is Literal else ()
    )
    if all(type(choice) is str for choice in choices):
        return None
    by_text = {key_text(choice, "$"): choice for choice in choices}
    return lambda text: by_text.get(text, text)


def _has_other_keys(kind: object) -> bool:
    return is_mapping(kind) and bool(get_args(kind)) and _key_reader(get_args(kind)[0]) is not None


def _mapping_hook(kind: object) -> _Hook:
    key_kind, *value_kind = get_args(kind)
    read_key = _key_reader(key_kind) or str
    with_any_keys = GenericAlias(cast(type, get_origin(kind)), (object, *value_kind))

    def build(plain: object, _: object) -> object:
        if not isinstance(plain, dict):
            raise TypeError("expected an object")
        return _hook_of(with_any_keys)({read_key(key): part for key, part in plain.items()}, with_any_keys)

    return build


def _is_choice(kind: object) -> bool:
    """cattrs itself handles `T | None`."""
    return get_origin(kind) in _UNIONS and len({*get_args(kind)} - {NoneType}) > 1


def _choice_hook(kind: object) -> _Hook:
    """Takes the first member that reads all of the data. Plain members read anything, so they come last."""
    members = [member for member in get_args(kind) if not _is_plain_type(member)]
    has_plain_member = len(members) < len(get_args(kind))

    def build(plain: object, _: object) -> object:
        for member in members:
            with suppress(ValueError):
                return _build(member, plain)
        if has_plain_member:
            return plain
        raise ValueError(f"it is none of {kind}")

    return build


def _is_sequence(kind: object) -> bool:
    origin: object = get_origin(kind)
    return origin is Sequence


def _list_hook(kind: type) -> _Hook:
    """cattrs would build a tuple, while a Sequence of plain data comes back as a list."""
    return list_structure_factory(kind, _converter)


def _is_untyped_namedtuple(kind: object) -> bool:
    return isinstance(kind, type) and hasattr(kind, "_fields") and not get_type_hints(kind)


def _dataclass_hook(kind: type) -> _Hook:
    return cast(_Hook, make_dict_structure_fn(kind, _converter, _cattrs_include_init_false=True))


# The last hook to be registered is the first to be tried.
_converter = Converter(structure_fallback_factory=lambda _: _pass_through)
_converter.register_structure_hook_factory(_is_sequence, _list_hook)
_converter.register_structure_hook_factory(
    lambda kind: is_dataclass(get_origin(kind) or kind), _dataclass_hook
)
_converter.register_structure_hook_func(_is_untyped_namedtuple, lambda plain, kind: kind(*plain))
_converter.register_structure_hook_factory(_has_other_keys, _mapping_hook)
_converter.register_structure_hook_factory(_is_choice, _choice_hook)
_converter.register_structure_hook_func(_is_plain_type, _pass_through)
for _scalar in _SCALARS:
    _converter.register_structure_hook(_scalar, _build_scalar)
