"""Mel-frequency cepstrum coefficients (equations 4 and 5)."""

from typing import Annotated

import numpy as np

from rigflow.blocks.acoustic.messages import Floats, Spectra
from rigflow.runtime import Param, block

COEFFICIENTS = 10
FILTERS = 26
FLOOR = 1e-10
"""Keeps the logarithm finite where a filter catches no energy."""


def mel_edges(highest: float, count: int) -> Floats:
    """The corners, in hertz, of `count` overlapping triangles that are equally spaced in mels from 0 to `highest`."""
    edges: Floats = 700 * np.expm1(np.linspace(0, np.log1p(highest / 700), count + 2))
    return edges


def mel_filters(frequencies: Floats, count: int, highest: float) -> Floats:
    """Those triangles, of height 1 and one to a row, at `frequencies`."""
    edges = mel_edges(highest, count)
    return np.array([np.interp(frequencies, edges[k : k + 3], [0, 1, 0]) for k in range(count)])


def cosine_basis(size: int) -> Floats:
    """The orthonormal DCT-II, as a matrix: at this size it is quicker than importing a library for it."""
    basis: Floats = np.sqrt(2 / size) * np.cos(np.pi / size * np.outer(np.arange(size), np.arange(size) + 0.5))
    basis[0] /= np.sqrt(2)
    return basis


@block
def mfcc(
    spectra: Spectra,
    *,
    coefficients: Annotated[int, Param("Coefficients to keep", min=1, max=20)] = COEFFICIENTS,
    filters: Annotated[int, Param("Mel filters", min=20, max=128)] = FILTERS,
) -> Floats:
    """The Mel-frequency cepstrum coefficients of each spectrum, one row to a hit."""
    power = spectra.values**2 / len(spectra.frequencies)
    energies = power @ mel_filters(spectra.frequencies, filters, spectra.frequencies[-1]).T
    features: Floats = np.log(np.maximum(energies, FLOOR)) @ cosine_basis(filters)[:coefficients].T
    return features
