"""How much usage wobbles when nothing is wrong, learned from accounts of each size in the book."""

from dataclasses import dataclass

import numpy as np

from keel.churn.diagnosis.weeks import Flags, Floats

SIZE_POWER = 1.5
"""Variance grows with size at a power between 1 (people come and go alone) and 2 (together)."""
ACCOUNTS_PER_BAND, MOST_BANDS = 40, 6
# What to assume of a book too small to say, and how many readings that assumption is worth.
USUAL_VARIANCE, USUAL_VARIANCE_WEIGHT = 0.01, 2
USUAL_PERSISTENCE, USUAL_PERSISTENCE_WEIGHT = 0.15, 150


@dataclass(frozen=True)
class Noise:
    sizes: list[float]
    """The middle of each band of accounts, in seats."""
    variances: list[float]
    """In each band, relative to size."""
    persistences: list[float]
    """In each band, the correlation between one week's wobble and the next."""
    weight: float
    """How many of an account's own readings the book's estimate is worth."""

    def at(self, size: Floats) -> tuple[Floats, Floats]:
        """Variance and persistence for accounts of these sizes."""
        where, bands = np.log(size), np.log(self.sizes)
        variance = np.interp(where, bands, self.variances) * size**SIZE_POWER
        # However smooth the book, half a seat or one per cent is no evidence of anything.
        return np.maximum(variance, 0.25 + (0.01 * size) ** 2), np.interp(where, bands, self.persistences)


def account_sizes(seats: Floats) -> Floats:
    sizes: Floats = np.maximum(1, np.nansum(seats, axis=1) / np.maximum(1, (~np.isnan(seats)).sum(axis=1)))
    return sizes


def measure_noise(seats: Floats) -> Noise:
    sizes = account_sizes(seats)
    gaps_last = np.take_along_axis(seats, np.argsort(np.isnan(seats), axis=1, kind="stable"), axis=1)
    scaled = gaps_last / sizes[:, None] ** (SIZE_POWER / 2)
    count = min(MOST_BANDS, max(1, len(seats) // ACCOUNTS_PER_BAND))
    bands = np.array_split(np.argsort(sizes, kind="stable"), count)
    measured = [_variance_and_persistence(scaled[band]) for band in bands]
    return Noise(
        sizes=[float(np.median(sizes[band])) if len(band) else 1.0 for band in bands],
        variances=[variance for variance, _ in measured],
        persistences=[persistence for _, persistence in measured],
        weight=min(10, 4 + len(seats) / 10),
    )


def _variance_and_persistence(seats: Floats) -> tuple[float, float]:
    """From second differences, which cancel any steady rise or fall, taken one week and two weeks apart."""
    (near, count), (far, _) = _bend_variance(seats, 1), _bend_variance(seats, 2)
    # For noise with persistence p, a second difference over k weeks has variance 6 - 8 p^k + 2 p^2k.
    trials = np.linspace(0, 0.8, 81)
    ratios = (6 - 8 * trials**2 + 2 * trials**4) / (6 - 8 * trials + 2 * trials**2)
    persistence = float(np.interp(far / near, ratios, trials)) if near else USUAL_PERSISTENCE
    persistence += (USUAL_PERSISTENCE - persistence) * USUAL_PERSISTENCE_WEIGHT / (USUAL_PERSISTENCE_WEIGHT + count)
    variance = near / (6 - 8 * persistence + 2 * persistence**2)
    variance += (USUAL_VARIANCE - variance) * USUAL_VARIANCE_WEIGHT / (USUAL_VARIANCE_WEIGHT + count)
    return variance, persistence


def _bend_variance(seats: Floats, lag: int) -> tuple[float, int]:
    """The variance of second differences, leaving out the large ones that real falls cause, and their number."""
    bends = (seats[:, 2 * lag :] - 2 * seats[:, lag:-lag] + seats[:, : -2 * lag]).ravel()
    squares = bends[~np.isnan(bends)] ** 2
    if not len(squares):
        return 0.0, 0
    variance = float(np.median(squares)) / 0.455  # The median of a squared standard normal.
    for _ in range(3):
        ordinary: Flags = squares <= 2.5**2 * variance
        variance = float(squares[ordinary].mean()) / 0.911  # What a normal keeps when cut at 2.5 deviations.
    return variance, len(squares)
