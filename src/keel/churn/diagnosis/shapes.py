"""Weigh every story that a usage series could tell: flat, growing, a dip that recovered, a cliff, a slide.

Each story is a level, perhaps steady growth, and one shape scaled to fit. All of them are fitted to all accounts
at once by generalised least squares, and compared by how probable they make the readings.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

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
HALF_LIFE_WEEKS = 12
"""A change that old is half as probable as a new one: by now the account would often have left or recovered."""
LARGEST_LOG_ODDS, TINY, BLOCK = 600, 1e-9, 16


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
            priors.append(share * 0.5 ** (remaining / HALF_LIFE_WEEKS))
            onsets.append(onset)
    priors = list(LASTING * np.array(priors) / sum(priors))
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
        return _product(self.diagonal, curves**2) + _product(self.beside, 2 * curves[1:] * curves[:-1])


class Moments(NamedTuple):
    """Noise-weighted means, and sums of products about them, of the readings y, time t and each shape g."""

    y: Floats
    t: Floats
    g: Floats
    yy: Floats
    ty: Floats
    tt: Floats
    gy: Floats
    gt: Floats
    gg: Floats


class Story(NamedTuple):
    """For each account and lasting shape: its odds, the level at the onset, and the change since."""

    odds: Floats
    level: Floats
    change: Floats


class Judge:
    """How probable a fit makes the readings. Each account's noise level is integrated out, with the book's as prior."""

    def __init__(self, noise: Noise, seen: Flags, size: Floats, flat_misfit: Floats) -> None:
        self.weight, self.flat = noise.weight, noise.weight + flat_misfit
        self.power = (noise.weight + seen.sum(axis=1, keepdims=True) - 1) / 2
        self.reach = self.power * size[:, None] ** 2 / np.pi

    def odds(self, misfit: Floats, *coefficients: Floats) -> Floats:
        """Against a flat line. A free coefficient costs the share of its range, the account's size, that misfits."""
        scale = self.weight + np.maximum(misfit, 0)
        odds: Floats = np.exp(np.minimum(self.power * np.log(self.flat / scale), LARGEST_LOG_ODDS))
        for squares in coefficients:
            odds /= np.sqrt(1 + squares * self.reach / scale)
        return odds


def fit_shapes(seats: Floats, kept: Floats, spread: Floats, noise: Noise) -> Fit:
    """Fit series of one length, each with at least three readings, the first and last weeks among them."""
    seen, time = ~np.isnan(seats), np.linspace(0, 1, seats.shape[1])
    shapes, size, values = shapes_for(len(time)), account_sizes(seats / kept), np.where(seen, seats / kept, 0)
    m = _moments(values, time, shapes.curves, _precision(values, seen, size, kept, spread, noise))
    judge, lasting, plain = Judge(noise, seen, size, m.yy), slice(len(shapes.onsets)), 1 - LASTING - PASSING

    step = m.gy / m.gg
    odds = shapes.priors * (1 - GROWING) * judge.odds(m.yy - step * m.gy, m.gg)
    level = Story(odds[:, lasting], m.y - step[:, lasting] * m.g[:, lasting], step[:, lasting])

    # The lasting shapes again, on top of steady growth. A falling trend is no backdrop: it is a slide, counted above.
    trend, gt, onset = m.ty / m.tt, m.gt[:, lasting], time[shapes.onsets]
    gg, gy = np.maximum(m.gg[:, lasting] - gt**2 / m.tt, TINY * m.tt), m.gy[:, lasting] - gt * trend
    step, misfit = gy / gg, m.yy - trend * m.ty
    growth = trend - step * gt / m.tt
    grown = Story(
        shapes.priors[lasting] * GROWING * (growth > 0) * judge.odds(misfit - step * gy, gg, m.tt),
        m.y - step * m.g[:, lasting] + growth * (onset - m.t),
        step + growth * (1 - onset),
    )

    unchanged = plain * (1 - GROWING) + plain * GROWING * (trend > 0) * judge.odds(misfit, m.tt)
    total = unchanged[:, 0] + odds.sum(axis=1) + grown.odds.sum(axis=1)
    return _declines((level, grown), total, shapes)


def _moments(values: Floats, time: Floats, curves: Floats, precision: Precision) -> Moments:
    ones = precision.times(np.ones_like(values))
    total = ones.sum(axis=1, keepdims=True)
    mean_y, mean_t, mean_g = _dot(ones, values) / total, _dot(ones, time) / total, _product(ones / total, curves)
    y, t = values - mean_y, time - mean_t
    weighted_y, weighted_t = precision.times(y), precision.times(t)
    return Moments(
        *(mean_y, mean_t, mean_g),
        *(_dot(weighted_y, y), _dot(weighted_y, t), _dot(weighted_t, t)),
        *(_product(weighted_y, curves), _product(weighted_t, curves)),
        gg=np.maximum(precision.squares(curves) - total * mean_g**2, TINY * total),
    )


def _declines(stories: tuple[Story, ...], total: Floats, shapes: Shapes) -> Fit:
    """Add up the stories in which usage fell far enough."""
    declining = [
        odds / total[:, None] * (level > 0) * (-change >= SMALLEST_FALL * level) for odds, level, change in stories
    ]
    before = sum(_dot(chance, story.level)[:, 0] for chance, story in zip(declining, stories, strict=True))
    lost = sum(-_dot(chance, story.change)[:, 0] for chance, story in zip(declining, stories, strict=True))
    firsts = np.flatnonzero(np.diff(shapes.onsets, prepend=-1))
    onsets = np.pad(np.add.reduceat(np.add(*declining), firsts, axis=1), ((0, 0), (0, 1)))
    return Fit(onsets, before / (onsets.sum(axis=1) + TINY), np.minimum(1, np.divide(lost, before + TINY)))


def _precision(values: Floats, seen: Flags, size: Floats, kept: Floats, spread: Floats, noise: Noise) -> Precision:
    variance, persistence = noise.at(size)
    week = np.arange(values.shape[1])
    nearby = (np.abs(week[:, None] - week) <= 2).astype(float)
    # Fewer seats wobble less. The overall size is mixed in so that a chance low does not vouch for itself.
    local = (_product(values, nearby) / np.maximum(1, _product(seen.astype(float), nearby)) + size[:, None]) / 2
    return Precision(variance[:, None] * local / size[:, None] / kept + (spread * local / kept) ** 2, persistence, seen)


def _dot(left: Floats, right: Floats) -> Floats:
    product: Floats = np.vecdot(left, right)[:, None]
    return product


def _product(left: Floats, right: Floats) -> Floats:
    """In blocks too small for BLAS to share between threads, which on a busy machine is many times slower."""
    product = np.empty((len(left), right.shape[1]))
    for start in range(0, len(left), BLOCK):
        np.matmul(left[start : start + BLOCK], right, out=product[start : start + BLOCK])
    return product
