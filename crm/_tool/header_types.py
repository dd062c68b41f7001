"""Check the values in a policy file's header against the types that the package declares."""

import dataclasses
import sys
from types import UnionType
from typing import Annotated, Any, get_args, get_origin, get_type_hints

# A whole number is a count that must fit NumPy's integers, unless its type gives another range.
_COUNTS = range(2**53 + 1)


def require(condition: object) -> None:
    if not condition:
        raise ValueError("the header does not describe a policy")


def typed(value: Any, annotation: Any) -> Any:
    """A value from JSON as the annotated type. A dataclass is built from a dict of its fields."""
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is UnionType:
        return _first_that_fits(value, arguments)
    if origin is Annotated:
        require(type(value) is int and value in arguments[1])
        return value
    if origin is list:
        return [typed(item, arguments[0]) for item in typed(value, list)]
    if origin is tuple:
        pairs = zip(typed(value, list), arguments, strict=True)
        return tuple(typed(item, kind) for item, kind in pairs)
    if origin is dict:
        return {name: typed(item, arguments[1]) for name, item in typed(value, dict).items()}
    if dataclasses.is_dataclass(annotation) and isinstance(value, dict):
        return _record(value, annotation)

    # Python counts True as a whole number, so these two look at the exact type.
    if annotation is float:
        require(type(value) in (int, float) and abs(value) <= sys.float_info.max)
    elif annotation is int:
        require(type(value) is int and value in _COUNTS)
    else:
        require(isinstance(value, annotation))
    return value


def _first_that_fits(value: Any, annotations: tuple[Any, ...]) -> Any:
    for annotation in annotations[:-1]:
        try:
            return typed(value, annotation)
        except ValueError:
            continue
    return typed(value, annotations[-1])


def _record(fields: dict[str, Any], kind: Any) -> Any:
    annotations = get_type_hints(kind, include_extras=True)
    return kind(**{name: typed(value, annotations[name]) for name, value in fields.items()})
