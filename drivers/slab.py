"""A virtual concrete slab that can be struck anywhere. Everything that comes from it is simulated.

A blow is a sum of decaying modes. Sound concrete rings briefly, at the modes of the whole block. Over a defect the
cover is a plate held at its edges, whose flexural modes are lower and louder the wider and shallower the defect is.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from rigflow.drivers.audio import Sound
from rigflow.drivers.survey import Hit, Position, Truth

DENSITY = 2350.0
POISSON = 0.2
FORCE = 2000.0
"""Newtons at the peak of an ordinary blow."""
CONTACT = 120e-6
"""Seconds for which the hammer's head touches the surface in such a blow."""
DAMPING = {"delamination": 0.025, "void": 0.012}
"""The faces of a crack rub, so it rings for less long than the cover of a void."""


class Mode(NamedTuple):
    frequency: float
    damping: float
    """The fraction of critical damping."""
    amplitude: float


HAMMER = Mode(14_500.0, 0.01, 0.01)
"""The ring of the steel head, the same wherever it lands."""


@dataclass(frozen=True)
class Rectangle:
    """Part of the surface, in metres from the slab's lower left corner."""

    left: float
    bottom: float
    width: float
    height: float

    def local(self, position: Position) -> Position:
        """A position as fractions of the width and height."""
        return (position[0] - self.left) / self.width, (position[1] - self.bottom) / self.height

    def contains(self, position: Position) -> bool:
        return all(0 <= fraction <= 1 for fraction in self.local(position))


@dataclass(frozen=True)
class Defect:
    kind: Literal["delamination", "void"]
    outline: Rectangle
    depth: float
    """Metres of cover; for a slanting crack, the mean."""

    def modes(self, position: Position, stiffness: float) -> Iterator[Mode]:
        """The flexural modes of the cover, as loud as a blow at `position` makes them."""
        a, b, h = self.outline.width, self.outline.height, self.depth
        u, v = self.outline.local(position)
        plate_speed = math.sqrt(stiffness / (DENSITY * (1 - POISSON**2)))
        shear_speed = math.sqrt(5 / 6 * stiffness / (2 * (1 + POISSON) * DENSITY))
        mass = DENSITY * a * b * h / 4
        for m, n in product((1, 2, 3), repeat=2):
            # Edges of concrete are between pinned (m half-waves) and clamped (m + 1/2).
            bending = math.pi / 2 * plate_speed * h / math.sqrt(12) * (((m + 0.25) / a) ** 2 + ((n + 0.25) / b) ** 2)
            shear = shear_speed / 2 * math.hypot(m / a, n / b)
            # A cover is thick for its span, so it gives in shear too: two springs in series.
            frequency = 1 / math.hypot(1 / bending, 1 / shear)
            # The edges give as well, which puts the outer nodes a little outside the outline.
            shape = math.sin(m * math.pi * (0.1 + 0.8 * u)) * math.sin(n * math.pi * (0.1 + 0.8 * v))
            # Neighbouring half-waves cancel in the air, so higher modes radiate less.
            yield Mode(frequency, DAMPING[self.kind], 0.3 * shape / (mass * m * n))


@dataclass(frozen=True)
class Casting:
    """One block of concrete, from one batch. `stiffness` is its Young's modulus in pascals."""

    outline: Rectangle
    defects: tuple[Defect, ...] = ()
    thickness: float = 0.2
    stiffness: float = 32e9

    def defect_at(self, position: Position) -> Defect | None:
        return next((defect for defect in self.defects if defect.outline.contains(position)), None)

    def modes(self, position: Position) -> Iterator[Mode]:
        defect = self.defect_at(position)
        speed = math.sqrt(self.stiffness * (1 - POISSON) / (DENSITY * (1 + POISSON) * (1 - 2 * POISSON)))
        # The impact-echo resonance: a pressure wave to and fro between the surface and the first gap under it.
        yield Mode(0.96 * speed / (2 * (defect.depth if defect else self.thickness)), 0.03, 0.2)
        u, v = self.outline.local(position)
        for m, n in ((1, 1), (2, 1), (1, 2)):
            frequency = 0.3 * speed * math.hypot(m / self.outline.width, n / self.outline.height)
            yield Mode(frequency, 0.08, 0.02 * (1 + 0.5 * math.cos(m * math.pi * u) * math.cos(n * math.pi * v)))
        if defect:
            yield from defect.modes(position, self.stiffness)


@dataclass(frozen=True)
class Slab:
    """Castings side by side, with the grid on which a survey strikes them."""

    castings: tuple[Casting, ...]
    columns: int
    rows: int
    noise: float = 0.001
    """The microphone's background, as a fraction of full scale."""

    def casting_at(self, position: Position) -> Casting:
        for casting in self.castings:
            if casting.outline.contains(position):
                return casting
        raise ValueError(f"{position} is off the slab")

    def is_defective(self, position: Position) -> bool:
        return self.casting_at(position).defect_at(position) is not None

    def strike(
        self, position: Position, rng: np.random.Generator, force: float = FORCE, rate: float = 44_100.0
    ) -> Sound:
        """What a microphone hears in the 60 ms around one blow, which lands 2 ms in."""
        modes = [mode for mode in (*self.casting_at(position).modes(position), HAMMER) if mode.frequency < 0.47 * rate]
        frequency, damping, amplitude = np.array(modes).reshape(-1, 3).T
        frequency = frequency * rng.normal(1, 0.005, len(modes))  # Aggregate makes no two spots quite alike.
        contact = CONTACT * (force / FORCE) ** -0.2  # Hertz: a harder blow is shorter, and so brighter.
        amplitude = amplitude * force / FORCE / (1 + (frequency * contact) ** 2)
        phase = 2 * np.pi * np.outer(np.maximum(np.arange(round(0.06 * rate)) / rate - 0.002, 0), frequency)
        samples = (np.exp(-damping * phase) * np.sin(phase)) @ amplitude + rng.normal(0, self.noise, len(phase))
        return Sound(samples.clip(-1, 1).astype(np.float32), rate)

    def grid(self) -> list[Position]:
        """The middles of equal cells that cover the slab, row by row."""
        width = max(casting.outline.left + casting.outline.width for casting in self.castings)
        height = max(casting.outline.bottom + casting.outline.height for casting in self.castings)
        cells = product(range(self.rows), range(self.columns))
        return [((column + 0.5) * width / self.columns, (row + 0.5) * height / self.rows) for row, column in cells]

    def survey(self, seed: int = 0) -> Iterator[Hit]:
        """Strike the grid by hand, two blows a second, with a force that varies by about a third."""
        rng = np.random.default_rng(seed)
        for index, position in enumerate(self.grid()):
            sound = self.strike(position, rng, force=FORCE * rng.lognormal(0, 0.3))
            yield Hit(index + 1, sound, position, time=index / 2, simulated=True)

    def truth(self) -> Truth:
        return {number: self.is_defective(position) for number, position in enumerate(self.grid(), start=1)}


Preset = Literal["case1", "case2", "case3"]

# The paper's laboratory cases. It gives each crack's length and greatest depth, and the number of hits; the sizes of
# the blocks, the widths of the cracks and the void are assumed.
PRESETS: dict[Preset, Slab] = {
    "case1": Slab(
        (Casting(Rectangle(0, 0, 0.44, 0.42), (Defect("delamination", Rectangle(0.12, 0.02, 0.2, 0.38), 0.058),)),),
        columns=22,
        rows=21,
    ),
    "case2": Slab(
        (
            Casting(Rectangle(0, 0, 0.36, 0.45), (Defect("delamination", Rectangle(0.09, 0.06, 0.149, 0.36), 0.02),)),
            Casting(Rectangle(0.36, 0, 0.36, 0.45), (Defect("delamination", Rectangle(0.44, 0.03, 0.2, 0.39), 0.027),)),
        ),
        columns=18,
        rows=15,
    ),
    "case3": Slab(
        (
            Casting(Rectangle(0, 0, 0.36, 0.42), (Defect("delamination", Rectangle(0.08, 0.03, 0.2, 0.36), 0.027),)),
            Casting(
                Rectangle(0.36, 0, 0.36, 0.42),
                (Defect("void", Rectangle(0.44, 0.12, 0.2, 0.21), 0.04),),
                stiffness=21e9,
            ),
        ),
        columns=18,
        rows=14,
    ),
}
