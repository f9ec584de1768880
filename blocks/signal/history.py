"""The recent samples of a stream."""

import numpy as np

from rigflow.blocks.signal.messages import Samples


class History:
    """Samples by their index in the stream. Appending costs the same however many are kept.

    A sample is never overwritten, so a slice stays valid for as long as it is kept.
    """

    def __init__(self, first: int = 0) -> None:
        self.first = self.end = first
        self._store: Samples = np.empty((0, 0))
        self._base = first

    def append(self, samples: Samples) -> None:
        count = samples.shape[1]
        if self.end + count - self._base > self._store.shape[1] or not len(self._store):
            kept = self.end - self.first
            store = np.empty((len(samples), 2 * kept + count + 1024), samples.dtype)
            if kept:
                store[:, :kept] = self.between(self.first, self.end)
            self._store, self._base = store, self.first
        self.end += count
        self.between(self.end - count, self.end)[:] = samples

    def between(self, first: int, end: int) -> Samples:
        return self._store[:, first - self._base : end - self._base]

    def forget(self, before: int) -> None:
        self.first = max(self.first, min(before, self.end))
