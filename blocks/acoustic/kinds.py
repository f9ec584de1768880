"""Telling kinds of sound apart, such as batches of concrete or sorts of defect, without being told how many."""

import numpy as np

from rigflow.blocks.acoustic.messages import Floats, Integers

SEPARATION = 0.85
"""The share of the variance along an axis that a split must explain. A bell gives 0.64, and an even spread 0.75."""
FEWEST = 5
DEPTH = 2


def kinds(sound: Floats, rows: Integers, depth: int = DEPTH) -> list[Integers]:
    """Split `rows` wherever there is a clear gap along their main axis. Each kind lists its most typical hit first."""
    if not len(rows):
        return []
    centred = sound[rows] - sound[rows].mean(axis=0)
    if depth and len(rows) >= 2 * FEWEST:
        along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
        order = np.argsort(along)
        sizes = np.arange(FEWEST, len(rows) - FEWEST + 1)
        explained = along[order].cumsum()[sizes - 1] ** 2 * len(rows) / (sizes * (len(rows) - sizes))
        if explained.max() > SEPARATION * (along @ along) + 1e-9:
            halves = np.split(rows[order], [sizes[explained.argmax()]])
            return [kind for half in halves for kind in kinds(sound, np.sort(half), depth - 1)]
    return [rows[np.argsort(np.vecdot(centred, centred), kind="stable")]]
