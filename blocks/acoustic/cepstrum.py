"""Mel-frequency cepstrum coefficients (equations 4 and 5)."""

from typing import Annotated

import numpy as np

from rigflow.blocks.acoustic.messages import Floats, Spectra
from rigflow.runtime import Param, block

COEFFICIENTS = 10
FILTERS = 26
FLOOR = 1e-10
"""Keeps the logarithm finite where a filter catches no energy."""


def mel_filters(frequencies: Floats, count: int) -> Floats:
    """Triangles of height 1, one to a row, equally spaced in mels from 0 to the last of `frequencies`."""
    edges = 700 * np.expm1(np.linspace(0, np.log1p(frequencies[-1] / 700), count + 2))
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
    energies = power @ mel_filters(spectra.frequencies, filters).T
    features: Floats = np.log(np.maximum(energies, FLOOR)) @ cosine_basis(filters)[:coefficients].T
    return features
