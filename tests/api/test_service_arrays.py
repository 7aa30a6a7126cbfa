"""Named arrays."""
import io
import json

import numpy as np
import pytest
from PIL import Image
from radond_driver import form, npy
from service_support import core, disc, look, metric, refusal, until

VOLUME = np.random.default_rng(4).random((7, 10, 13), np.float32)


def put(server, name, array):
    answer = server.put(f"/v1/arrays/{name}", npy(array))
    assert answer.status in (200, 201), answer.body
    return answer


def get(server, name):
    return server.get(f"/v1/arrays/{name}").array()


def compute(server, route):
    answer = server.post(f"/v1/{route}")
    assert answer.status == 200, answer.body
    return answer


def location(server, name):
    return look(server, f"/v1/arrays/{name}/info")["location"]


def test_life_of_a_name(server):
    counts = np.array([[1, 256, 40000]], np.uint16)
    assert [put(server, "life", array).status for array in (VOLUME, counts)] == [201, 200]
    back = get(server, "life")
    assert back.dtype == np.uint16 and np.array_equal(back, counts)
    listed = {item["name"]: item for item in look(server, "/v1/arrays")["arrays"]}
    assert listed["life"]["shape"] == [1, 3]
    assert server.delete("/v1/arrays/life").status == 204
    refusal(server.get("/v1/arrays/life"), 404, "life")
    refusal(server.put("/v1/arrays/life", b"\x00\x01 not a known format"), 415)


@pytest.mark.parametrize("name", ["%2e%2e", "..%2Fout", "a%00b", "a%0D%0AX:1", ".a", "x" * 129])
def test_a_name_cannot_be_a_path(server, name):
    assert server.put(f"/v1/arrays/{name}", npy(VOLUME)).status in (404, 422)
    assert server.get(f"/v1/phantom?size=8&output={name}").status == 422


def test_json_is_stored_with_its_geometry(server):
    server.put("/v1/arrays/json", {"data": disc().tolist(), "geometry": {"pixel_size": 2}}).ok()
    assert core(server.compute("reconstruct", input="json")) == pytest.approx(0.5, rel=0.005)


def test_a_read_only_array_is_not_replaced(server):
    put(server, "fixed?read_only=true", VOLUME)
    refusal(server.put("/v1/arrays/fixed", npy(disc())), 409, "read-only")
    refusal(server.get("/v1/phantom?size=8&output=fixed"), 409, "read-only")
    assert np.array_equal(get(server, "fixed"), VOLUME)


@pytest.mark.parametrize("name", ["sent", "made"])
def test_slices_are_those_of_numpy(server, name):
    put(server, "sent", VOLUME)
    compute(server, "forward?input=sent&angles=9&output=made")
    whole = get(server, name)
    for step in (1, 2, 5):
        assert np.array_equal(get(server, f"{name}?step={step}"), whole[::step, ::step, ::step])
        for axis in range(3):
            part = get(server, f"{name}?axis={axis}&index=4&step={step}")
            assert np.array_equal(part, whole.take(4, axis)[::step, ::step])
    refusal(server.get(f"/v1/arrays/{name}?axis=1&index=99"), 422, "index")


def test_integer_export_states_its_window(server):
    put(server, "export", VOLUME)
    answer = server.get("/v1/arrays/export?index=2&format=png&bits=8&window=0,2")
    pixels = np.asarray(Image.open(io.BytesIO(answer.body)))
    assert np.abs(pixels - VOLUME[2] * 127.5).max() <= 0.501
    assert json.loads(answer.headers["Radond-Info"])["window"] == [0, 2]


def test_a_stored_raw_scan_reconstructs(server):
    counts = 100 + 10000 * np.exp(-np.stack([disc(value=0.02)] * 2, axis=1))
    frame = np.ones((2, 64), np.uint16)
    parts = form([("data", "scan.npy", npy(counts.round().astype(np.uint16))),
                 ("flat", "flat_1.npy", npy(10000 * frame)),
                 ("flat", "flat_2.npy", npy(10200 * frame)),
                 ("dark", "dark.npy", npy(100 * frame)),
                 ("geometry", "geometry.json", b'{"detector_spacing": 0.5}')])
    assert server.put("/v1/arrays/scan", *parts).json()["flats"]["shape"] == [2, 2, 64]
    assert core(compute(server, "reconstruct?input=scan").array()) == pytest.approx(0.04, rel=0.01)
    assert get(server, "scan?part=flats&index=1").max() == 10200


def test_a_chain_through_names_moves_no_array(start_server):
    server = start_server()
    image = server.get("/v1/phantom?size=64&format=npy").array()
    put(server, "image", image)
    assert location(server, "image") == "host"
    compute(server, "forward?input=image&output=sinogram")
    assert (location(server, "image"), location(server, "sinogram")) == ("both", "device")
    until(lambda: metric(server, "arrays_unsaved") == 0)
    assert server.delete("/v1/debug/transfers").status == 204
    for route in ("forward?input=image&output=sinogram", "reconstruct?input=sinogram&output=slice",
                  "forward?input=slice&output=again"):
        compute(server, route)
    until(lambda: metric(server, "arrays_unsaved") == 0)
    moved = look(server, "/v1/debug/transfers")
    assert (moved["h2d_bytes"], moved["d2h_bytes"]) == (0, 0)
    arrays = [get(server, name) for name in ("sinogram", "slice", "again")]
    assert moved["checkpoint_bytes"] == sum(array.nbytes for array in arrays)
    assert look(server, "/v1/debug/transfers")["d2h_bytes"] == moved["checkpoint_bytes"]
    assert np.linalg.norm(arrays[2] - arrays[0]) < 0.05 * np.linalg.norm(arrays[0])


def test_eviction_loses_nothing(start_server):
    server = start_server("--max-resident", "60K", "--checkpoint-delay", "1000")
    for value in range(1, 7):
        answer = server.post(f"/v1/reconstruct?output=v{value}", npy(disc(value=value)))
        assert answer.status == 200
    assert (location(server, "v1"), location(server, "v6")) == ("host", "device")
    assert metric(server, "arrays_resident_bytes") <= 60 << 10
    for value in range(1, 7):
        assert core(get(server, f"v{value}")) == pytest.approx(value, rel=0.005)


def test_arrays_larger_than_memory_stay_on_disk(start_server):
    server = start_server("--max-memory", "2M")
    put(server, "stack", np.stack([disc(value=k + 1) for k in range(160)], axis=1))
    compute(server, "reconstruct?input=stack&output=volume")
    assert (location(server, "stack"), location(server, "volume")) == ("host", "host")
    np.testing.assert_allclose([core(image) for image in get(server, "volume")],
                               np.arange(1, 161), rtol=0.005)


def test_files_named_by_their_paths_are_read_as_a_folder(server):
    frames = [("data", f"./{folder}/img_{i}.npy", npy(VOLUME[i]))
              for folder, count in (("scan", 5), ("flats", 2), ("darks", 1)) for i in range(count)]
    notes = ("data", "./notes é.txt", b"a dry run")
    stored = server.put("/v1/arrays/folder", *form([notes, *frames[::-1]])).ok().json()
    assert stored["warnings"] == ["left out, as no part of the series: ./notes é.txt"]
    assert [stored[part]["shape"][0] for part in ("flats", "darks")] == [2, 1]
    assert np.array_equal(get(server, "folder"), VOLUME[:5])


def test_a_download_can_be_given_a_name(server):
    put(server, "named", VOLUME)
    answer = server.get("/v1/arrays/named", stem="tooth-1", format="tiff").ok()
    assert answer.headers["Content-Disposition"] == 'inline; filename="tooth-1.tif"'
    for stem in ('a"b', "a/b", "a" * 161):
        assert refusal(server.get("/v1/arrays/named", stem=stem), 422)["parameter"] == "stem"
