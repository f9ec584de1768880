"""A message in one short line, at a cost that does not grow with its size."""

import dataclasses
import reprlib
from typing import Any


class _Preview(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel, self.maxstring, self.maxother = 3, 80, 80

    def repr_ndarray(self, array: Any, level: int) -> str:
        return f"{array.dtype}{list(array.shape)} {self.repr_list(array.flat[: self.maxlist + 1].tolist(), 1)}"

    def repr_bytes(self, data: bytes, level: int) -> str:
        return repr(data) if len(data) <= 20 else f"{data[:20]!r}... ({len(data)} bytes)"

    def repr_instance(self, value: Any, level: int) -> str:
        if not dataclasses.is_dataclass(value):
            return super().repr_instance(value, level)
        fields = dataclasses.fields(value)
        parts = (f"{field.name}={self.repr1(getattr(value, field.name), level - 1)}" for field in fields)
        return f"{type(value).__name__}({', '.join(parts) if level else '...'})"


preview = _Preview().repr
