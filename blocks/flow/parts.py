"""Looking inside messages of any type."""

from collections.abc import Iterator
from typing import Annotated, Any

from rigflow.runtime import ParameterError, Timed, block

_MOST_SHOWN = 10


def _is_array(value: Any) -> bool:
    """Asked without importing numpy, which these blocks may never need."""
    return bool(getattr(value, "ndim", 0))


def parts_of(value: Any) -> dict[str, Any] | None:
    """The fields of a map or dataclass, as it comes off a wire, or the items of a list by their number."""
    if isinstance(value, dict):
        return {str(key): part for key, part in value.items()}
    if isinstance(value, list) or _is_array(value):
        return {str(index): part for index, part in enumerate(value)}
    return None


def _find(value: Any, path: str) -> Iterator[Any]:
    # A name may itself hold dots, as the channel `a.ch0` does, so the path is not simply split.
    for name, part in (parts_of(value) or {}).items():
        if path == name:
            yield part
        elif path.startswith(f"{name}."):
            yield from _find(part, path.removeprefix(f"{name}."))


@block
def pick(value: Any, *, field: Annotated[str | int, "A name, a number from 0, or a path such as ai0.rms"]) -> Any:
    """Take one field of a dataclass or map, or one item of a list."""
    for part in _find(value, str(field)):
        return part
    raise ParameterError(f"there is no field {field!r} in {summary(value)}")


def summary(value: Any) -> str:
    """A value on one line, with long lists and arrays cut short."""
    if _is_array(value):
        if value.size > _MOST_SHOWN:
            return f"<{' x '.join(map(str, value.shape))} {value.dtype}>"
        value = value.tolist()
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {summary(part)}' for key, part in value.items())}}}"
    if isinstance(value, list):
        more = [f"... {len(value)} in all"] if len(value) > _MOST_SHOWN else []
        return f"[{', '.join([*map(summary, value[:_MOST_SHOWN]), *more])}]"
    if isinstance(value, bytes):
        return f"<{len(value)} bytes>"
    return f"{value:.6g}" if isinstance(value, float | complex) else str(value)


@block
def show(
    value: Timed[Any],
    *,
    label: Annotated[str, "Text to put in front of each value"] = "",
    time: Annotated[bool, "Begin each line with the message's time"] = True,
) -> None:
    """Print each message on one line."""
    print(*([f"{value.time:.6f} s"] if time else []), *([label] if label else []), summary(value.value), sep="  ")
