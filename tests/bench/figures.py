"""A measured figure, its target, and the table that shows them."""
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

HEADER = ("| work | radond | peer | its figure | ratio | target | result differs by | holds |\n"
          "|---|--:|---|--:|--:|---|---|---|")


@dataclass(frozen=True)
class Peer:
    name: str
    value: float


@dataclass(frozen=True)
class Check:
    """A result's relative distance from a reference."""
    reference: str
    distance: float
    tolerance: float

    def passes(self) -> bool:
        return self.distance <= self.tolerance

    def __str__(self) -> str:
        excess = "" if self.passes() else f", **over {100 * self.tolerance:g} %**"
        return f"{digits(100 * self.distance, 2)} % from {self.reference}{excess}"


@dataclass(frozen=True)
class Figure:
    work: str
    value: float
    unit: str
    peer: Peer | None = None
    check: Check | None = None
    bound: float | None = None  # the target for the value itself
    factor: float | None = None  # the target for the ratio

    def is_rate(self) -> bool:
        return self.unit == "GUPS"

    def ratio(self) -> float:
        """How many times better than the peer."""
        if not self.peer:
            return math.nan
        return self.value / self.peer.value if self.is_rate() else self.peer.value / self.value

    def holds(self) -> bool:
        within = self.bound is None or (
            self.value >= self.bound if self.is_rate() else self.value <= self.bound)
        ahead = self.factor is None or self.ratio() >= self.factor
        return within and ahead and (self.check is None or self.check.passes())

    def amount(self, value: float) -> str:
        return f"{digits(value, 3)} {self.unit}".strip()

    def target(self) -> str:
        parts = []
        if self.bound is not None:
            parts.append(f"{'≥' if self.is_rate() else '≤'} {self.amount(self.bound)}")
        if self.factor is not None:
            parts.append(f"≥ {digits(self.factor, 3)}x")
        return " and ".join(parts)

    def __str__(self) -> str:
        peer = ["", "", ""]
        if self.peer:
            peer = [self.peer.name, self.amount(self.peer.value), f"{digits(self.ratio(), 3)}x"]
        cells = [self.work, self.amount(self.value), *peer, self.target(), str(self.check or ""),
                 "yes" if self.holds() else "**no**"]
        return f"| {' | '.join(cells)} |"


def digits(value: float, count: int) -> str:
    """Rounds to significant digits, but never in front of the point."""
    if abs(value) >= 10**count:
        return f"{value:,.0f}"
    return np.format_float_positional(value, count, fractional=False, trim="-")


def compare(result: np.ndarray, expected: np.ndarray, reference: str,
            tolerance: float = 0.01) -> Check:
    difference = result.reshape(expected.shape) - expected
    energies = [np.square(part).sum(dtype=np.float64) for part in (difference, expected)]
    return Check(reference, math.sqrt(energies[0] / energies[1]), tolerance)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_seconds(work: Callable[[], object], runs: int) -> float:
    """The first run is the warm-up."""
    return min(seconds(work) for _ in range(runs))


def seconds_per_iteration(solve: Callable[[int], float], few: int, many: int) -> float:
    """From the times of two runs, so that the set-up drops out."""
    short = solve(few)
    return (solve(many) - short) / (many - few)
