"""Mistakes in a graph, gathered so that one check reports them all."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Where:
    """A line of a file, or an option of the command. Relative paths written there start from `folder`."""

    source: str
    line: int = 0
    folder: Path = Path()

    def __str__(self) -> str:
        return f"{self.source}:{self.line}" if self.line else self.source


class Problem(Exception):
    def __init__(self, where: Where, cause: str) -> None:
        super().__init__(f"{where}: {cause}")
        self.where, self.cause = where, cause


class GraphError(Exception):
    """The graph, or the way it was called, is wrong. Nothing was started."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = sorted(problems, key=lambda problem: (problem.where.source, problem.where.line))
        super().__init__("\n".join(dict.fromkeys(map(str, self.problems))))


class Problems:
    def __init__(self) -> None:
        self._found: list[Problem] = []

    def add(self, where: Where, cause: str) -> None:
        self._found.append(Problem(where, cause))

    @contextmanager
    def collect(self, subject: str = "") -> Iterator[None]:
        """Note a `Problem` and carry on after the `with`."""
        try:
            yield
        except Problem as problem:
            self.add(problem.where, f"{subject}: {problem.cause}" if subject else problem.cause)

    def error(self) -> GraphError:
        return GraphError(*self._found)

    def raise_any(self) -> None:
        if self._found:
            raise self.error()


def suggest(word: str, known: Iterable[str], plural: str) -> str:
    """The end of a message about an unknown `word`: the nearest known one or, failing that, all of them."""
    names = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(word.lower(), names, n=1):
        return f"; did you mean {names[close[0]]!r}?"
    if not names:
        return f"; there are no {plural}"
    return f"; the {plural} are {', '.join(list(names.values())[:20])}{', ...' if len(names) > 20 else ''}"
