"""Weigh every story that a usage series could tell: flat, growing, a dip that recovered, a cliff, a slide.

Each story is a level, perhaps steady growth, and one shape scaled to fit. All of them are fitted to all accounts
at once by generalised least squares, and compared by how probable they make the readings.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from keel.churn.diagnosis.noise import Noise, account_sizes
from keel.churn.diagnosis.weeks import Flags, Floats, Ints

SMALLEST_FALL = 0.10
SLIDE_WEEKS = (1, 2, 3, 4, 6, 9)
DIP_WEEKS = (1, 2, 3, 4, 6, 9)
# Prior probabilities. Growth is independent of the rest; a plain level takes what the shapes leave.
LASTING, PASSING, GROWING = 0.25, 0.15, 0.15
UNFINISHED = 0.3
"""The share of lasting changes that have not levelled off."""
GROWTH_RANGE = 1.0
"""Growth over the whole series is taken to be anything up to this multiple of the account's size."""


@dataclass(frozen=True)
class Shapes:
    curves: Floats
    """Weeks by shapes: 0 where usage is normal, 1 at full depth. The lasting shapes come first."""
    priors: Floats
    onsets: Ints
    """For each lasting shape, its last normal week."""


@dataclass(frozen=True)
class Fit:
    onsets: Floats
    """Accounts by weeks: the probability that a decline began there. A row's sum is that of any decline."""
    before: Floats
    fall: Floats
    """The level at the onset and the share of it lost, if there is a decline."""


@cache
def shapes_for(length: int) -> Shapes:
    week = np.arange(length)
    curves, priors, onsets = [], [], []
    for onset in range(length - 1):
        remaining = length - 1 - onset
        spans = [span for span in SLIDE_WEEKS if span < remaining]
        # Quick changes are commoner than slow ones.
        shares = [(1 - UNFINISHED) / span / sum(1 / other for other in spans) for span in spans]
        for span, share in zip([*spans, remaining], [*shares, 1 - sum(shares)], strict=True):
            curves.append(np.clip((week - onset) / span, 0, 1))
            priors.append(LASTING * share / (length - 1))
            onsets.append(onset)
    dips = [(week >= start) & (week < start + span) for span in DIP_WEEKS for start in range(1, length - span)]
    priors += [PASSING / len(dips)] * len(dips)
    return Shapes(np.array([*curves, *dips], dtype=float).T.copy(), np.array(priors), np.array(onsets))


class Precision:
    """The inverse covariance of each account's noise. It is tridiagonal, and a gap has no weight in it."""

    def __init__(self, variance: Floats, persistence: Floats, seen: Flags) -> None:
        weight = np.where(seen, variance**-0.5, 0)
        link = (seen[:, 1:] & seen[:, :-1]) * persistence[:, None]
        extra = np.pad(link**2 / (1 - link**2), ((0, 0), (1, 1)))
        self.diagonal = weight**2 * (1 + extra[:, 1:] + extra[:, :-1])
        self.beside = -weight[:, 1:] * weight[:, :-1] * link / (1 - link**2)

    def times(self, rows: Floats) -> Floats:
        product: Floats = self.diagonal * rows
        product[:, 1:] += self.beside * rows[:, :-1]
        product[:, :-1] += self.beside * rows[:, 1:]
        return product

    def squares(self, curves: Floats) -> Floats:
        squares: Floats = self.diagonal @ curves**2 + self.beside @ (2 * curves[1:] * curves[:-1])
        return squares


def fit_shapes(seats: Floats, kept: Floats, spread: Floats, noise: Noise) -> Fit:
    """Fit series of one length, each with at least three readings, the first and last weeks among them."""
    seen, length = ~np.isnan(seats), seats.shape[1]
    shapes, size = shapes_for(length), account_sizes(seats / kept)
    lasting = len(shapes.onsets)
    values = np.where(seen, seats / kept, 0)
    precision = _precision(values, seen, size, kept, spread, noise)
    power = (noise.weight + seen.sum(axis=1, keepdims=True) - 1) / 2

    def evidence(unexplained: Floats) -> Floats:
        # The account's own noise level is integrated out, with the book's as its prior.
        return -power * np.log(noise.weight + np.maximum(unexplained, 0))

    def cost(squares: Floats, unexplained: Floats, reach: float) -> Floats:
        # What a free coefficient costs: the share of its plausible range that fits the readings.
        width = np.pi * (noise.weight + np.maximum(unexplained, 0)) / power / (reach * size[:, None]) ** 2
        return -0.5 * np.log1p(squares / width)

    # Take the level out of everything: y is the readings, t is time and g is each shape.
    ones = precision.times(np.ones_like(values))
    total = ones.sum(axis=1, keepdims=True)
    time = np.linspace(0, 1, length)
    mean_y, mean_t, mean_g = _dot(ones, values) / total, _dot(ones, time) / total, ones @ shapes.curves / total
    y, t = values - mean_y, time - mean_t
    weighted_y, weighted_t = precision.times(y), precision.times(t)
    yy, ty, tt = _dot(weighted_y, y), _dot(weighted_y, t), _dot(weighted_t, t)
    gy, gt = weighted_y @ shapes.curves, weighted_t @ shapes.curves
    gg = np.maximum(precision.squares(shapes.curves) - total * mean_g**2, 1e-9 * total)

    plain = np.log(1 - LASTING - PASSING)
    step = gy / gg
    left = yy - step * gy
    level = np.log(shapes.priors * (1 - GROWING)) + evidence(left) + cost(gg, left, 1)
    flat = plain + np.log(1 - GROWING) + evidence(yy)

    # The same again on top of steady growth. A falling trend is no backdrop: it is a slide, and counted above.
    trend, yy_t = ty / tt, yy - ty**2 / tt
    gg_t, gy_t = np.maximum(gg - gt**2 / tt, 1e-9 * total), gy - gt * trend
    step_t = gy_t / gg_t
    growth, left_t = trend - step_t * gt / tt, yy_t - step_t * gy_t
    growing = np.log(shapes.priors * GROWING) + evidence(left_t) + cost(gg_t, left_t, 1) + cost(tt, yy_t, GROWTH_RANGE)
    growing[growth <= 0] = -np.inf
    steady = np.where(trend > 0, plain + np.log(GROWING) + evidence(yy_t) + cost(tt, yy_t, GROWTH_RANGE), -np.inf)

    odds = np.hstack([level, growing, flat, steady])
    odds = np.exp(odds - odds.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)

    at_onset = time[shapes.onsets]
    step, step_t, growth, mean_g = (part[:, :lasting] for part in (step, step_t, growth, mean_g))
    stories = (
        (odds[:, :lasting], mean_y - step * mean_g, step),
        (
            odds[:, len(shapes.priors) :][:, :lasting],
            mean_y - step_t * mean_g + growth * (at_onset - mean_t),
            step_t + growth * (1 - at_onset),
        ),
    )
    return _declines(stories, shapes, seen)


def _declines(stories: tuple[tuple[Floats, Floats, Floats], ...], shapes: Shapes, seen: Flags) -> Fit:
    """Add up the stories (probability, level at the onset, change since) in which usage fell far enough."""
    onsets, before, lost = np.zeros(seen.shape), np.zeros(len(seen)), np.zeros(len(seen))
    by_onset = np.eye(seen.shape[1])[shapes.onsets]
    for odds, level, change in stories:
        declining = odds * ((level > 0) & (-change >= SMALLEST_FALL * level))
        onsets += declining @ by_onset
        before += (declining * level).sum(axis=1)
        lost -= (declining * change).sum(axis=1)
    tiny = np.finfo(float).tiny
    return Fit(onsets, before / (onsets.sum(axis=1) + tiny), np.minimum(1, lost / (before + tiny)))


def _precision(values: Floats, seen: Flags, size: Floats, kept: Floats, spread: Floats, noise: Noise) -> Precision:
    variance, persistence = noise.at(size)
    week = np.arange(values.shape[1])
    nearby = (np.abs(week[:, None] - week) <= 2).astype(float)
    # Fewer seats wobble less. The overall size is mixed in so that a chance low does not vouch for itself.
    local = (values @ nearby / np.maximum(1, seen @ nearby) + size[:, None]) / 2
    return Precision(variance[:, None] * local / size[:, None] / kept + (spread * local / kept) ** 2, persistence, seen)


def _dot(left: Floats, right: Floats) -> Floats:
    product: Floats = (left * right).sum(axis=1, keepdims=True)
    return product
