"""Drawn targets: the kinds of shape and layout that real ones come in, with nobody's data."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy.interpolate import CubicSpline

SIZE = 128
Points = NDArray[np.complex128]
Layer = NDArray[np.uint8]
"""(SIZE, SIZE): 0 for ground, and for each object a random shade from 1 to 255."""

_TURN = np.exp(2j * np.pi * np.arange(40) / 40)
_MIDDLE = SIZE / 2 * (1 + 1j)


def between(rng: Generator, low: float, high: float) -> float:
    """Uniform on a log scale."""
    return float(low * (high / low) ** rng.random())


def field(rng: Generator, scale: float, size: int = SIZE) -> NDArray[np.float32]:
    """Smooth noise of about unit variance that changes over `scale` pixels."""
    span = size / max(scale, 1)
    coarse = Image.fromarray(rng.standard_normal((int(span) + 3,) * 2, np.float32))
    left, top = rng.uniform(0, 2, 2)
    box = (left, top, left + span, top + span)
    return np.asarray(coarse.resize((size, size), Image.Resampling.BICUBIC, box)) * 1.2


def scatter(rng: Generator) -> Layer:
    """Many objects of one kind: spread evenly, in clusters, or in rows."""
    radius = between(rng, 2.2, 18)
    outline = _outline(rng) * radius
    count = int(np.clip(between(rng, 0.025, 0.4) * SIZE**2 / (np.pi * radius**2), 1, 250)) + 1
    layout, heading = rng.random(), np.exp(2j * np.pi * rng.random())
    places = _anywhere(rng, count)
    if layout < 0.25:
        hubs = _anywhere(rng, rng.integers(1, 5))
        places = rng.choice(hubs, count) + _jitter(rng, count) * radius * count**0.5 * 0.6
    elif layout < 0.5:
        across, along = np.ptp(outline.real), np.ptp(outline.imag)
        step, gap = along * rng.uniform(1.05, 1.9), across * between(rng, 1.1, 3)
        length = int(rng.integers(2, 12))
        index = np.sort(rng.choice(int(count * rng.uniform(1, 1.6)), count, replace=False))
        lattice = index // length * gap + 1j * (index % length) * step
        middle = _MIDDLE + _jitter(rng, 1) * 22
        places = middle + (lattice - lattice.mean()) * heading + _jitter(rng, count) * 0.06 * radius
    wobble = 0.04 if 0.25 <= layout < 0.5 else rng.choice([0.15, 3, 3])
    if rng.random() < 0.75:
        too_near = np.abs(places[:, None] - places) < 0.9 * np.ptp(outline.imag)
        places = places[~np.tril(too_near, -1).any(1)]
    turns = heading * np.exp(_jitter(rng, len(places)).real * rng.uniform(0, 0.3))
    turns = turns * np.exp(1j * wobble * rng.normal(size=len(places)))
    return _paint(rng, [place + outline * turn for place, turn in zip(places, turns, strict=True)])


def subject(rng: Generator) -> Layer:
    """Something large that the picture was framed on: whole, hollowed, or one of a pair."""
    kind, middle = rng.random(), _MIDDLE + _jitter(rng, 1) * between(rng, 3, 16)
    if kind < 0.3:
        radius = rng.uniform(14, 48)
        half = _lump(rng, rng.uniform(0.03, 0.15), rng.uniform(0.35, 0.8)) * 1j * radius
        half = half * np.exp(0.15j * rng.normal()) + np.ptp(half.real) * rng.uniform(0.55, 0.85)
        twin = -half.conj() * rng.uniform(0.85, 1.1) + _jitter(rng, 1) * 2
        tilt = np.exp(1j * rng.normal() * rng.choice([0.08, 0.08, 2]))
        return _paint(rng, [middle + half * tilt, middle + twin * tilt])
    radius = rng.uniform(10, 60)
    turn = np.exp(2j * np.pi * rng.random())
    body = _lump(rng, rng.uniform(0.03, 0.22), rng.uniform(0.55, 1)) * radius * turn
    layer = _paint(rng, [middle + body])
    if kind < 0.6:
        bite = middle + turn * 1j ** rng.integers(4) * radius * rng.uniform(0.15, 0.7)
        hole = _paint(rng, [bite + _lump(rng, 0.1, 0.8) * radius * rng.uniform(0.6, 1)])
        spots = bite + _jitter(rng, rng.integers(0, 6)) * radius * 0.25
        details = [spot + _lump(rng, 0.1, 0.5) * rng.uniform(2, 7) for spot in spots]
        layer = np.where(hole > 0, _paint(rng, details), layer)
    return layer


def strokes(rng: Generator, framed: bool = True) -> Layer:
    """Curves: a few pen strokes fitted to the frame, or filaments that cross it."""
    image = Image.new("L", (SIZE, SIZE))
    pen = ImageDraw.Draw(image)
    width = rng.uniform(6, 15) if framed else between(rng, 2, 14)
    curves = []
    for _ in range(rng.choice([1, 1, 2]) if framed else rng.integers(1, 7)):
        knots = _anywhere(rng, rng.integers(2, 7 if framed else 5))
        if len(knots) > 3 and rng.random() < 0.4:
            knots[-1] = knots[rng.integers(len(knots) - 3)]
        curves.append(CubicSpline(np.linspace(0, 1, len(knots)), knots)(np.linspace(0, 1, 50)))
    every = np.concatenate(curves)
    corner = every.real.min() + 1j * every.imag.min()
    extent = np.ptp(every.real) + 1 + 1j * (np.ptp(every.imag) + 1)
    zoom = rng.uniform(60, 100) / max(extent.real, extent.imag) if framed else 1.6
    middle = _MIDDLE + _jitter(rng, 1) * 4
    for curve in curves:
        placed = middle + (curve - corner - extent / 2) * zoom
        pen.line(_pairs(placed), int(rng.integers(1, 256)), round(width), joint="curve")
    return np.asarray(image)


def filaments(rng: Generator) -> Layer:
    return strokes(rng, framed=False)


def patches(rng: Generator) -> Layer:
    """Where a rough random field is high, like a habitat or a phase of an alloy."""
    scale = between(rng, 6, 60)
    height = field(rng, scale) + rng.uniform(0, 0.5) * field(rng, scale / 3)
    return (height > np.quantile(height, 1 - between(rng, 0.03, 0.5))).astype(np.uint8) * 128


def sightings(rng: Generator) -> Layer:
    """Single points, likelier in some regions and around some spots, like species records."""
    size = SIZE // 2
    log_rate = rng.uniform(0.5, 1.8) * field(rng, between(rng, 8, 30), size)
    log_rate += rng.uniform(0.5, 1.8) * field(rng, between(rng, 2, 6), size)
    rate = np.exp(log_rate)
    seen = rng.poisson(rate * between(rng, 30, 600) / rate.sum()) > 0
    return seen.repeat(2, 0).repeat(2, 1).astype(np.uint8) * 128


# How often each kind is drawn, and whether it depends on where the frame is.
KINDS: list[tuple[Callable[[Generator], Layer], float, bool]] = [
    (scatter, 0.50, False),
    (subject, 0.22, True),
    (strokes, 0.11, True),
    (filaments, 0.03, False),
    (patches, 0.06, False),
    (sightings, 0.08, False),
]


def _outline(rng: Generator) -> Points:
    """One object of about unit radius, longest along the real axis."""
    kind = rng.random()
    if kind < 0.5:
        flat = 1 if kind < 0.1 else rng.uniform(0.55, 1)
        return _lump(rng, rng.uniform(0, 0.1), flat) / flat**0.5
    if kind < 0.78:
        flat = between(rng, 0.2, 0.9)
        corners = np.array([1, -1, -1, 1]) + 1j * flat * np.array([1, 1, -1, -1])
        return corners * 0.89 / flat**0.5
    arms = np.abs(np.cos(rng.choice([3, 4, 4, 4, 5]) / 2 * np.angle(_TURN)))
    return _TURN * (rng.uniform(0.4, 0.7) + 1.4 * arms ** rng.uniform(4, 12))


def _lump(rng: Generator, roughness: float, flat: float) -> Points:
    orders = np.arange(2, 9)
    waves = (_TURN[:, None] ** orders * _jitter(rng, 7) * 1.5 / orders**1.2).sum(1).real
    points = _TURN * np.exp(roughness * waves)
    return points.real + 1j * flat * points.imag


def _anywhere(rng: Generator, count: int | np.integer) -> Points:
    return rng.uniform(0, SIZE, count) + 1j * rng.uniform(0, SIZE, count)


def _jitter(rng: Generator, count: int | np.integer) -> Points:
    return rng.normal(size=count) + 1j * rng.normal(size=count)


def _pairs(points: Points) -> list[tuple[float, float]]:
    return [(point.real, point.imag) for point in points.tolist()]


def _paint(rng: Generator, polygons: list[Points]) -> Layer:
    image = Image.new("L", (SIZE, SIZE))
    pen = ImageDraw.Draw(image)
    for polygon in polygons:
        pen.polygon(_pairs(polygon), int(rng.integers(1, 256)))
    return np.asarray(image)
