"""The ways of sending a request, and what is refused."""
import base64
import io
import json

import numpy as np
import pytest
import tifffile
from PIL import Image

from radond_driver import form, npy
from shapes import CONE, FAN, blob, centroid, disc_sinogram, radii, relative_error, spot_sinogram

SPOT = spot_sinogram()


def test_every_way_of_sending_gives_one_result(server, radond, tmp_path):
    geometry = {"angle_range": 360, "pixel_size": 0.5}
    sinogram = spot_sinogram(angles=np.arange(0, 360, 2))
    expected = server.compute("reconstruct", sinogram, filter="hann", **geometry)
    assert centroid(expected) == pytest.approx((24.5, 43.5), abs=0.05)

    def encoded(content):
        return base64.b64encode(content).decode()

    for data in (sinogram.tolist(), {"base64": encoded(npy(sinogram))},
                 {"shape": [180, 64], "dtype": "float32", "base64": encoded(sinogram.tobytes())}):
        document = {"data": data, "geometry": geometry, "filter": "hann"}
        assert np.array_equal(server.compute("reconstruct", document), expected)
    fields = [("data", "s.npy", npy(sinogram)), ("filter", "hann"),
              ("geometry", "g.json", json.dumps(geometry).encode())]
    assert np.array_equal(server.post("/v1/reconstruct", *form(fields)).array(), expected)
    np.save(tmp_path / "s.npy", sinogram)
    radond("reconstruct", "s.npy", "-o", "r.npy", "--angle-range", 360, "--pixel-size=0.5",
           "--filter", "hann")
    assert np.array_equal(np.load(tmp_path / "r.npy"), expected)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_requests_as_windows_saves_them_keep_their_parameters(server, encoding):
    expected = server.compute("reconstruct", SPOT, filter="hann")
    document = "\r\n" + json.dumps({"data": SPOT.tolist(), "filter": "hann"})
    assert np.array_equal(server.compute("reconstruct", document.encode(encoding)), expected)
    fields = [("data", "s.npy", npy(SPOT)), ("filter", "f.txt", "hann\r\n".encode(encoding))]
    assert np.array_equal(server.post("/v1/reconstruct", *form(fields)).array(), expected)


@pytest.mark.parametrize("format_", ["png", "json", "npy", "tiff", "h5"])
@pytest.mark.parametrize("geometry", [dict(pixel_size=0.25, transpose=True),
                                      dict(FAN, center=50.25, angle_start=10)])
def test_forward_piped_into_reconstruct_needs_no_parameter(server, format_, geometry):
    image = 0.003 * blob(48, 60)
    sinogram = server.post("/v1/forward", image, format=format_, **geometry).ok().body
    assert relative_error(server.compute("reconstruct", sinogram), image) < 0.02


def test_the_command_line_pipes(radond):
    image = blob(40, 40)
    sinogram = radond("forward", "-", "--format", "png", input=npy(image)).stdout
    result = radond("reconstruct", "-", "--format", "npy", input=sinogram).stdout
    assert relative_error(np.load(io.BytesIO(result)), image) < 0.02


def test_a_json_answer_states_its_geometry_and_parameters(server):
    answer = server.post("/v1/reconstruct", SPOT, format="json", size="40,50").ok().json()
    assert (answer["shape"], answer["dtype"]) == ([40, 50], "float32")
    assert np.shape(answer["data"]) == (40, 50)
    assert answer["geometry"]["angles"] == list(range(180))
    assert (answer["geometry"]["center"], answer["parameters"]["filter"]) == (31.5, "ramp")


def test_the_answer_has_the_inputs_format_unless_told_otherwise(server):
    picture = io.BytesIO()
    Image.fromarray((SPOT * 20).astype(np.uint8)).save(picture, "png")
    reply = server.post("/v1/reconstruct", picture.getvalue()).ok()
    assert reply.headers["Content-Type"] == "image/png" and reply.body[24] == 16
    reply = server.post("/v1/reconstruct", picture.getvalue(), {"Accept": "image/tiff"}).ok()
    assert tifffile.imread(io.BytesIO(reply.body)).dtype == np.float32


@pytest.mark.parametrize("data, parameters, status, parameter, words", [
    (SPOT, dict(pixelsize=1), 422, "pixelsize", "pixel_size"),
    (SPOT, dict(angles=179), 422, "angles", "179 views, but the data has 180"),
    (SPOT, dict(angles=64, transpose=False), 422, "angles", "transpose=true"),
    (SPOT, dict(angles=np.radians(np.arange(180))), 422, "angle_unit", "radians"),
    (SPOT, dict(method="art"), 422, "method", "sirt"),
    (SPOT, dict(filter="box"), 422, "filter", "hann"),
    (SPOT, dict(model="siddon"), 422, "model", "joseph"),
    (SPOT, dict(format="bmp"), 422, "format", "png"),
    (SPOT, dict(type="fan"), 422, "source_origin", "source_detector"),
    (SPOT, dict(slices="1"), 422, "slices", "0:1"),
    (SPOT, dict(slices="-1"), 422, "slices", "K or A:B"),
    (SPOT, dict(bits=12), 422, "bits", "8 or 16"),
    (SPOT, dict(centers="5:1"), 422, "centers", "rising"),
    (SPOT, dict(size=900000), 413, "size", "--max-array-size"),
    (SPOT, dict(size=200000), 413, None, "available"),
    (SPOT, dict(method="sirt", iterations=200000), 413, "iterations", "--max-iterations"),
    (SPOT, dict(input="also"), 422, "input", "twice"),
    (None, dict(input="absent"), 404, "input", "absent"),
    (None, dict(input="file:x.npy"), 403, "input", "--data-root"),
    (None, {}, 400, "data", "no data"),
    (b"\x00\x01\x02 not a format", {}, 415, "data", ""),
    (npy(SPOT)[:500], {}, 400, "data", ""),
    (b'{"data": [[1, 2], [3', {}, 400, None, "line 1"),
    ({"data": [[1, 2], [3, 4]], "geometry": {"angles": [0, None]}}, {}, 422, "angles", "item 2"),
    ({"data": [[1, 2], [3, 4]], "geometry": {"angles": []}}, {}, 422, "angles", "empty"),
    ({"data": [[1, 2]], "geometry": {"centre": 1}}, {}, 422, "centre", "'center'"),
    ({"data": [[1, 2]], "dtype": "float64"}, dict(dtype="float32"), 422, "dtype", "twice"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_input_is_named(server, data, parameters, status, parameter, words):
    problem = server.post("/v1/reconstruct", data, **parameters).problem(status)
    assert words in problem["detail"] and problem.get("parameter") == parameter
    server.get("/v1/health").ok()


def test_the_command_line_gives_the_same_detail_and_leaves_nothing(server, radond, tmp_path):
    np.save(tmp_path / "s.npy", SPOT)
    done = radond("reconstruct", "s.npy", "-o", "r.tif", "--angles", 179, check=False)
    assert done.returncode != 0
    assert server.post("/v1/reconstruct", SPOT, angles=179).json()["detail"] in done.stderr
    done = radond("reconstruct", "s.npy", "-o", "s.npy", check=False)
    assert "also an input" in done.stderr
    np.save(tmp_path / "nan.npy", np.full((4, 4), np.nan))
    assert "not finite" in radond("forward", "nan.npy", "-o", "f.h5", check=False).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["nan.npy", "s.npy"]


def test_help_and_openapi_list_the_same_parameters(server, radond):
    paths = server.get("/v1/openapi.json").json()["paths"]
    for operation in ("forward", "adjoint", "reconstruct"):
        text = radond(operation, "--help").stdout
        names = [each["name"] for each in paths[f"/v1/{operation}"]["post"]["parameters"]
                 if each.get("in") == "query"]
        assert "pixel_size" in names
        assert [name for name in names if f"--{name.replace('_', '-')} " not in text] == []


def test_angle_units_agree_and_a_wrong_one_is_named(server):
    degrees = np.arange(180)
    first = server.compute("reconstruct", SPOT, angles=degrees, angle_unit="deg")
    second = server.compute("reconstruct", SPOT, angles=np.radians(degrees), angle_unit="rad")
    assert np.abs(first - second).max() < 1e-4
    for angles, unit in ((degrees, "rad"), (np.radians(degrees), "deg")):
        reply = server.post("/v1/reconstruct", SPOT, angles=angles, angle_unit=unit)
        assert "angle_unit" in reply.ok().warnings


def test_a_negative_range_equals_negated_angles(server):
    turned = server.compute("reconstruct", SPOT, angle_range=-180)
    assert centroid(turned) == pytest.approx((38.5, 43.5), abs=0.05)
    assert np.allclose(turned, server.compute("reconstruct", SPOT, angles=-np.arange(180)),
                       atol=1e-4)


def test_flats_and_darks_survive_bad_pixels(server):
    counts = np.round(100 + 1000 * np.exp(-0.02 * disc_sinogram(20))).astype(np.uint16)
    counts[10, 30], counts[90, 40] = 100, 90
    flat = np.full((1, 64), 1100, np.uint16)
    flat[0, 3] = 100
    fields = [("data", "d.npy", npy(counts)), ("flat", "f.npy", npy(flat)), ("format", "json"),
              ("dark", "k.npy", npy(np.full(64, 100, np.uint16)))]
    answer = server.post("/v1/reconstruct", *form(fields)).ok().json()
    image = np.array(answer["data"], float)
    assert np.isfinite(image).all() and answer["info"]["repaired_samples"] >= 2
    assert image[radii(64) < 10].mean() == pytest.approx(0.02, abs=0.003)


def test_a_parameter_of_another_method_gets_a_warning(server):
    assert "iterations" in server.post("/v1/reconstruct", SPOT, iterations=5).ok().warnings


def test_the_phantom_in_two_and_three_dimensions(server):
    flat = server.get("/v1/phantom", size=33, format="npy").array()
    solid = server.get("/v1/phantom", size="9,33,33", format="npy").array()
    assert (flat.min(), flat.max()) == (0, 1) and np.array_equal(solid[4], flat)
    assert server.get("/v1/phantom").body.startswith(b"\x89PNG")


def test_inspect_says_what_would_be_assumed(server):
    answer = server.post("/v1/inspect", np.ones((5, 6, 8), np.uint16), log=True).ok().json()
    assert (answer["format"], answer["shape"], answer["dtype"]) == ("npy", [5, 6, 8], "uint16")
    assert answer["assumed"]["volume"] == [6, 8, 8] and answer["geometry"]["center"] == "auto"
    unfit = server.post("/v1/inspect", SPOT, type="cone").ok().json()
    assert "source_origin" in unfit["problem"] and unfit["parameter"] == "source_origin"


def test_a_cone_scan_comes_back_through_its_own_metadata(server):
    volume = blob(24, 24, 3)[None] * np.exp(-((np.arange(16) - 9) / 3)**2)[:, None, None]
    scan = server.post("/v1/forward", volume, format="h5", **CONE).ok().body
    assert relative_error(server.compute("reconstruct", scan), volume) < 0.06


@pytest.mark.parametrize("scan, weighting", [({}, "full-turn"),
                                             (dict(angle_range=220), "short-scan"),
                                             (dict(center=8, bins=40), "offset-detector")])
def test_fdk_chooses_its_weights_and_names_them(server, scan, weighting):
    ball = np.linalg.norm(np.indices((32, 32, 32)) - 15.5, axis=0) < 10
    file = server.post("/v1/forward", ball.astype("f4"), format="h5", **CONE, **scan).ok().body
    answer = server.post("/v1/reconstruct", file, format="json").ok().json()
    assert answer["info"]["weighting"] == weighting
    assert np.mean(np.array(answer["data"])[14:18, 12:20, 12:20]) == pytest.approx(1, abs=0.01)
