"""Faults of real scans are found and put right, and clean scans are left alone."""
import json

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from radond_driver import npy
from raw_scans import (BALLS, BEAM, DARK, FULL_TURN, HALF_TURN, RODS, counts, flats, project,
                       random_clean_scan, write_scan)

LIGHT = np.exp(-project(HALF_TURN))
BIN = np.arange(128)
CONE = dict(type="cone", source_origin=200, source_detector=200)


@pytest.fixture
def ask(server, tmp_path):
    """Sends an array, or else the parts of a scan. Gives the array or the document."""
    def send(operation, *parts, **given):
        body = npy(parts[0]) if len(parts) == 1 else write_scan(
            tmp_path / "scan.h5", *parts).read_bytes()
        if operation == "calibrate":
            return server.post("/v1/calibrate", body, **given).ok().json()
        reply = server.post("/v1/" + operation, body, format="npy", **given).ok()
        send.found = {text.split(":")[0] for text in reply.headers.get_all("Radond-Finding", [])}
        return reply.array()
    return send


def error(picture, right, radius=60):
    axis = np.arange(picture.shape[-1]) - (picture.shape[-1] - 1) / 2
    inside = np.hypot(axis, axis[:, None]) < radius
    return np.linalg.norm((picture - right)[..., inside]) / np.linalg.norm(right[..., inside])


def changed(array, where, values):
    array = np.array(array)
    array[where] = values
    return array


def stripes(shift):
    return 1 + 0.12 * np.sin((BIN - shift) / 2.6) + 0.1 * np.sin((BIN - shift) / 6)


def spots(frames):
    return changed(frames, np.random.default_rng(3).random(frames.shape) < 0.002, 60000)


GLOW = 1.9 * np.exp(-((BIN - 65) / 52) ** 2)
SLITS = (BIN > 6) & (BIN < 122)
FAULTS = {
    "spoilt_views": lambda: (counts(changed(LIGHT, [0, 90, 91],
                                            LIGHT[90] * [[[0]], [[0]], [[0.4]]])),
                             flats()),
    "spoilt_flats": lambda: (counts(LIGHT),
                             changed(flats(), [2, 5], counts([0 * LIGHT[0], LIGHT[0]]))),
    "spoilt_darks": lambda: (counts(LIGHT), flats(), changed(flats(0), 3, flats()[0])),
    "air": lambda: (counts(np.linspace(0.9, 0.6, 240)[:, None, None] * LIGHT), flats()),
    "saturation": lambda: (counts(GLOW * LIGHT), flats(GLOW)),
    "markers": lambda: tuple(changed(frames.astype("i4"), np.s_[..., 50:53], -1)
                             for frames in (counts(LIGHT), flats())),
    "unlit_bins": lambda: (counts(SLITS * LIGHT), flats(SLITS)),
    "zingers": lambda: (spots(counts(0.4 * LIGHT)), spots(flats(0.4))),
    "signed_counts": lambda: (counts(LIGHT).view("i2"), flats().view("i2")),
    "beam_shifts": lambda: (counts(stripes(2 * np.sin(HALF_TURN)[:, None, None]) * LIGHT),
                            flats(stripes(0))),
    "corrected": lambda: (LIGHT.astype("f4"), flats()),
    "layout": lambda: (counts(LIGHT).swapaxes(0, 1), flats()),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_and_repaired(ask, name):
    data, white, *dark = FAULTS[name]()
    right = ask("reconstruct", project(HALF_TURN), center=65.25)
    assert error(ask("reconstruct", data, white, HALF_TURN, *dark), right) < 0.04
    assert name in ask.found


def test_repairs_can_be_switched_off(ask):
    data, white = FAULTS["spoilt_views"]()
    assert len(ask("prepare", data, white, HALF_TURN, repair="none", center=65)) == 240
    assert len(ask("prepare", data, white, HALF_TURN)) == 237
    level = ask("prepare", *FAULTS["air"](), HALF_TURN, air="none")[0, 0, :4].mean()
    assert level == pytest.approx(-np.log(0.9), abs=0.005)


@pytest.mark.parametrize("seed", range(25))
def test_a_clean_scan_has_no_findings(server, tmp_path, seed):
    given, center = random_clean_scan(tmp_path / "scan.h5", seed)
    answer = server.post("/v1/calibrate", (tmp_path / "scan.h5").read_bytes(), **given).ok().json()
    assert answer["findings"] == []
    assert answer["geometry"]["center"] == pytest.approx(center, abs=0.3)


def test_intensities_are_told_from_line_integrals(ask, server):
    right = ask("reconstruct", project(HALF_TURN), center=65.25)
    assert ask.found == set()
    for data in counts(LIGHT) - DARK, LIGHT:
        assert error(ask("reconstruct", data), right) < 0.02 and "intensities" in ask.found
    wide = np.exp(-project(HALF_TURN, [(0, 0, 90, 0.01), *RODS[1:]]))
    assert server.post("/v1/reconstruct", npy(wide)).json()["parameter"] == "log"


def test_few_photons_keep_their_values(ask):
    rod = project(HALF_TURN, [(3, 0, 45, 0.012)], rows=16)
    volume = ask("reconstruct", counts(np.exp(-rod), photons=20),
                 flats(rows=16, count=100, photons=20), HALF_TURN, center=65.25)
    assert volume[:, 40:88, 43:91].mean() == pytest.approx(0.012, rel=0.01)


def test_an_opaque_pin_stays_bright(ask):
    light = np.exp(-project(HALF_TURN, [*RODS, (-20, -8, 7, 1)]))
    volume = ask("reconstruct", counts(light, photons=BEAM), flats(photons=BEAM), HALF_TURN)
    right = ask("reconstruct", project(HALF_TURN), center=65.25)
    assert volume[:, 69:75, 41:47].min() > 0.25
    volume[:, 60:84, 32:56] = right[:, 60:84, 32:56]
    assert error(volume, right) < 0.25


@pytest.mark.parametrize("angles", [HALF_TURN, FULL_TURN, np.arange(181.0), np.arange(361.0)],
                         ids=["half", "full", "half and end", "full and end"])
def test_the_arc_is_found(ask, angles):
    found = ask("calibrate", counts(np.exp(-project(angles))), flats(), None)["geometry"]
    assert found["angle_range"] == pytest.approx(angles[1] * len(angles))
    assert found["center"] == pytest.approx(65.25, abs=0.2)


@pytest.mark.parametrize("sense", [1, -1])
def test_the_sense_is_found(ask, sense):
    data = counts(np.exp(-project(sense * FULL_TURN, source=200)))
    assert ask("calibrate", data, flats(), None, **CONE)["geometry"]["reverse"] == (sense < 0)


@pytest.mark.parametrize("beam, angles, center", [({}, HALF_TURN, 65.25), (CONE, FULL_TURN, 61),
                                                  ({}, FULL_TURN, 100.4)])
def test_the_roll_is_found(ask, beam, angles, center):
    rays = project(angles, rows=96, roll=1.3, center=center, source=beam.get("source_origin", 1e7))
    rings = 1 + 0.003 * np.random.default_rng(0).standard_normal((96, 128))
    found = ask("calibrate", counts(rings * np.exp(-rays)), flats(rows=96), angles, **beam)
    assert found["geometry"]["detector_tilt"][0] == pytest.approx(1.3, abs=0.05)
    assert found["geometry"]["center"] == pytest.approx(center, abs=0.2)


@pytest.mark.parametrize("stage", [0, 12])
def test_a_stage_aside_is_told_from_a_shifted_detector(ask, stage):
    rays = project(FULL_TURN, source=100, center=75.5 - stage, stage=stage, rows=1)
    found = ask("calibrate", counts(np.exp(-rays)), flats(rows=1), FULL_TURN, type="fan",
                source_origin=100, source_detector=100, size=64)["geometry"]
    assert found.get("axis_offset", 0) == pytest.approx(stage, abs=0.2)


@pytest.mark.parametrize("angles, radius, offset, source", [
    (np.arange(120) * 0.75, 90, 0, 1e7), (np.arange(160) * 0.75, 90, 0, 600),
    (HALF_TURN, 190, 0, 1e7), (FULL_TURN, 190, 95, 1e7), (np.arange(280) * 0.75, 190, 0, 600),
], ids=["limited arc", "limited fan", "wide half turn", "offset axis", "wide short fan"])
def test_the_centre_is_found_through_noise_and_rings(ask, angles, radius, offset, source):
    draw = np.random.default_rng(0)
    center = 127.5 + offset + draw.uniform(-8, 8)
    rods = [(*draw.uniform(-8, 8, 2), radius, 0.7 / radius),
            *((*draw.uniform(-0.55, 0.55, 2) * radius, draw.uniform(3, 14),
               draw.uniform(-0.3, 1.5) / radius) for _ in range(12))]
    light = np.exp(-project(angles, rods, bins=256, rows=8, center=center, source=source))
    fan = dict(type="fan", source_origin=source, source_detector=source) if source < 1e7 else {}
    found = ask("calibrate", counts(light * draw.normal(1, 0.01, (8, 256)), photons=1e4),
                flats(rows=8, bins=256, count=20, photons=1e4), angles, **fan)
    assert abs(found["geometry"]["center"] - center) < 0.2


def test_a_horizontal_axis_is_recognised(ask):
    data = counts(np.exp(-project(HALF_TURN, (), BALLS, 64, 64, 32.2)))
    white = flats(rows=64, bins=64)
    right = ask("reconstruct", data, white, HALF_TURN)
    turned = ask("reconstruct", data.swapaxes(1, 2), white.swapaxes(1, 2), HALF_TURN)
    assert error(turned, right) < 1e-3


def test_line_integrals_in_another_order_are_recognised(ask):
    sinogram = project(HALF_TURN, rows=1, center=63.5)[:, 0]
    assert error(ask("reconstruct", sinogram.T), ask("reconstruct", sinogram)) == 0
    stack = project(HALF_TURN, (), BALLS, 64, 40, 31.5)
    assert error(ask("reconstruct", stack.swapaxes(0, 1)), ask("reconstruct", stack)) == 0


def test_shifts_are_found(ask):
    shifts = np.random.default_rng(0).uniform(-10, 10, (240, 2))
    rays = project(HALF_TURN, (), BALLS, 96, 80, 47.5, shifts=shifts)
    found = ask("calibrate", counts(np.exp(-rays)), flats(rows=80, bins=96), HALF_TURN,
                align="shifts")["geometry"]["shifts"]
    miss, turn = np.reshape(found, (-1, 2)) - shifts, np.radians(HALF_TURN)
    place = np.stack([turn * 0 + 1, np.cos(turn), np.sin(turn)], 1)  # of the sample: no shift
    miss[:, 0] -= place @ np.linalg.lstsq(place, miss[:, 0], rcond=None)[0]
    assert miss.std(axis=0).max() < 0.2


def test_beam_hardening_is_flattened(ask):
    lengths = project(HALF_TURN, [(2, 1, 45, 1), (15, 5, 9, -1)])
    spectrum = {0.012: 0.3, 0.02: 0.35, 0.04: 0.25, 0.09: 0.1}
    scan = counts(sum(share * np.exp(-mu * lengths) for mu, share in spectrum.items()))

    def cupping(**given):
        line = ask("reconstruct", scan, flats(), HALF_TURN, **given).mean(axis=0)[24:102, 50:58]
        return np.ptp(gaussian_filter1d(line.mean(axis=1), 2)) / line.mean()

    assert cupping() > 0.1 and cupping(beam_hardening="auto") < 0.02


def test_ring_removal_spares_a_clean_scan(ask):
    clean = project(HALF_TURN) + np.random.default_rng(0).normal(0, 0.005, (240, 4, 128))
    right = ask("reconstruct", clean)
    assert error(ask("reconstruct", clean, stripes="all"), right) < 0.01
    striped = clean + 0.1 * np.isin(BIN, [9, 41, 88])
    assert error(ask("reconstruct", striped, stripes="all"), right) < 0.2 * error(
        ask("reconstruct", striped), right)


def test_fdk_keeps_the_end_slices_of_a_tall_sample(ask):
    rays = project(FULL_TURN, [(0, 0, 25, 0.02)], bins=64, rows=48, center=31.5, source=200)
    assert np.allclose(ask("reconstruct", rays, **CONE)[:, 16:48, 32], 0.02, rtol=0.02)


def test_an_offset_detector_gives_its_whole_field(ask):
    rays = project(FULL_TURN, [(3, 2, 95, 0.005), (40, 30, 10, 0.01)], center=113.4)
    image = ask("reconstruct", counts(np.exp(-rays)), flats(), FULL_TURN)[0]
    assert len(image) >= 226 and image[113, 25:40].mean() == pytest.approx(0.005, rel=0.03)


def test_a_time_series_has_a_volume_for_each_run(ask):
    angles = np.arange(360) * 1.5
    rays = project(angles) * (1 + np.arange(360) // 120)[:, None, None]
    series = ask("reconstruct", rays, angles=json.dumps(angles.tolist()), center=65.25,
                 time_series=120)
    assert np.allclose(series[:, :, 60:70, 90:96].mean(axis=(1, 2, 3)), [0.015, 0.03, 0.045], 0.02)


@pytest.mark.parametrize("method", ["cgls", "sirt", "tv"])
def test_a_region_equals_that_part_of_the_whole(ask, method):
    sinogram, given = project(HALF_TURN, rows=1)[:, 0], dict(method=method, iterations=15)
    whole = ask("reconstruct", sinogram, **given)
    part = ask("reconstruct", sinogram, size=40, volume_center="12,6", **given)
    assert error(part, whole[38:78, 56:96]) < 0.03


def test_a_solver_keeps_the_end_slices_of_a_tall_sample(ask):
    rays = project(FULL_TURN[::4], [(0, 0, 12, 0.02)], bins=32, rows=24, center=15.5, source=50)
    given = dict(type="cone", source_origin=50, source_detector=50, method="sirt", iterations=60)
    whole = ask("reconstruct", rays, size="44,32,32", **given)
    assert error(ask("reconstruct", rays, **given), whole[10:34]) < 0.03


def test_pixels_wider_than_bins_do_not_alias(ask):
    wires = [(x, y, 1.2, 1) for x in np.arange(-9, 10) * 4.3 for y in np.arange(-9, 10) * 4.3]
    rays = project(HALF_TURN, wires, rows=1, center=63.5)[:, 0]
    core = ask("reconstruct", rays, detector_spacing=1, pixel_size=4, size=32)[10:22, 10:22]
    assert core.std() < 0.2 * core.mean()
    comb = ask("forward", np.ones((20, 20)), model="pixel", angles="0,90", detector_spacing=0.25,
               pixel_size=1, bins=40)
    assert np.allclose(comb, 20, rtol=0.01)
