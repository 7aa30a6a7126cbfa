"""Raw scans in closed form. A rod is (x, y, radius, value), and a ball has z after y."""
import h5py
import numpy as np

RODS = [(4, -3, 42, 0.015), (20, 10, 8, 0.015), (-16, 14, 6, -0.015), (-6, -24, 4, 0.03)]
BALLS = [(2, -1, 0, 22, 0.02), (10, 5, 6, 5, 0.03), (-8, 7, -9, 4, -0.02), (-3, -12, 3, 3, 0.05)]
HALF_TURN, FULL_TURN = np.arange(240) * 0.75, np.arange(240) * 1.5
BEAM, DARK = 40000, 100


def project(angles, rods=RODS, balls=(), bins=128, rows=4, center=65.25, roll=0, source=1e7,
            stage=0, shifts=(0, 0)):
    """Line integrals [view][row][bin], as the mean of three rays, on a detector at the axis."""
    turn, lean, total = np.radians(angles)[:, None, None], np.radians(roll), 0
    shifts = np.reshape(shifts, (-1, 2, 1, 1))
    for part in -1 / 3, 0, 1 / 3:
        across = np.arange(bins) + part - center - shifts[:, 0]
        up = np.arange(rows)[:, None] - (rows - 1) / 2 - shifts[:, 1]
        u, v = across * np.cos(lean) - up * np.sin(lean), across * np.sin(lean) + up * np.cos(lean)
        level, length = np.hypot(u, source), np.sqrt(u**2 + v**2 + source**2)
        for x, y, *z, radius, value in [*rods, *balls]:
            side = x * np.cos(turn) + y * np.sin(turn) + stage
            depth = source - x * np.sin(turn) + y * np.cos(turn)
            miss = ((side * source - depth * u) / level) ** 2
            if z:
                miss = miss + ((z[0] * level - v * (side * u + depth * source) / level) / length)**2
            chord = 2 * np.sqrt(np.maximum(radius**2 - miss, 0))
            total = total + value * chord * (1 if z else length / level)
    return total / 3


def counts(light, seed=0, photons=16 * BEAM):
    """What a 16-bit camera reads, with that many photons in the open beam."""
    draw = np.random.default_rng(seed)
    signal = draw.poisson(photons * np.asarray(light)) * min(BEAM / photons, 100)
    return np.minimum(np.round(signal + draw.normal(DARK, 1, signal.shape)), 65535).astype("u2")


def flats(beam=1, rows=4, bins=128, count=10, **dose):
    return counts(np.ones((count, rows, bins)) * beam, 1, **dose)


def write_scan(path, data, white, angles, dark=None):
    with h5py.File(path, "w") as file:
        file["exchange/data"], file["exchange/data_white"] = data, white
        file["exchange/data_dark"] = counts(np.zeros(white.shape), 2) if dark is None else dark
        if angles is not None:
            file["exchange/theta"] = angles
    return path


def random_clean_scan(path, seed):
    """Writes a faultless scan of any beam, shape and dose. Gives its parameters and its centre."""
    draw = np.random.default_rng(seed)
    kind, shape = draw.choice(["parallel", "fan", "cone"]), draw.choice(
        ["plain", "wide", "round", "faint", "balls"])
    radius, depth = draw.uniform(75, 110) if shape == "wide" else draw.uniform(25, 45), 1.2
    depth *= 0.03 if shape == "faint" else 1
    rods = [(*(draw.uniform(-5, 5, 2) * (shape != "round")), radius, depth / radius / 2)]
    rods += [(*draw.uniform(-0.55, 0.55, 2) * radius, draw.uniform(3, 8), depth / 50)
             for _ in range(0 if shape == "round" else 6)]
    rows, center = (1 if kind == "fan" else int(draw.choice([4, 40]))), draw.uniform(58, 69)
    angles = HALF_TURN if kind == "parallel" and draw.random() < 0.6 else FULL_TURN
    source = 1e7 if kind == "parallel" else draw.uniform(250, 900)
    photons = 10 ** draw.uniform(4 if shape == "faint" else 2, 6)
    integrals = project(angles, *(((), BALLS) if shape == "balls" else (rods, ())), rows=rows,
                        center=center, source=source)
    write_scan(path, counts(np.exp(-integrals), seed, photons),
               flats(rows=rows, count=20, photons=photons), angles)
    return ({} if kind == "parallel" else dict(
        type=str(kind), source_origin=source, source_detector=source)), center
