"""Files written and read by NumPy, h5py, tifffile and Pillow, passed through a stored array."""

import io
import json
import pathlib
import struct
import zipfile

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from radond_driver import form

VERSION_1 = pathlib.Path(__file__).parent / "version1"
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]


def stack(dtype="u2", shape=(5, 37, 41)):
    return np.random.default_rng(1).uniform(0, 120, shape).astype(dtype)


def saved(write, *args, **options):
    file = io.BytesIO()
    write(file, *args, **options)
    return file.getvalue()


def hdf5(arrays, **options):
    def write(file):
        with h5py.File(file, "w", userblock_size=options.pop("userblock_size", 0)) as h5:
            for path, array in arrays.items():
                h5.create_dataset(path, data=array, **(options if np.ndim(array) > 1 else {}))

    return saved(write)


@pytest.fixture
def convert(server):
    def through_the_service(file, name):
        server.put("/v1/arrays/converted", file).ok()
        return server.get("/v1/arrays/converted", format=name).ok().body

    return through_the_service


def refusal(server, file, status):
    return server.put("/v1/arrays/refused", file).problem(status)["detail"]


def read(convert, file):
    return np.load(io.BytesIO(convert(file, "npy")))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", TYPES)
def test_every_sample_type_is_read(convert, dtype, order):
    array = stack(order + dtype)
    for file in (saved(np.save, array), saved(np.save, np.asfortranarray(array)),
                 saved(tifffile.imwrite, array, byteorder=order), hdf5({"exchange/data": array})):
        np.testing.assert_array_equal(read(convert, file), array)


def test_samples_that_a_wrong_byte_order_or_sign_would_change(convert):
    counts = np.array([[1, 256, 40000]], "u2")
    for array in (*(counts.astype(t) for t in ("<u2", ">u2", "f4", "f8")), np.int16([[-1, 0, 1]])):
        file = saved(tifffile.imwrite, array, byteorder=array.dtype.str[0])
        np.testing.assert_array_equal(read(convert, file), array)
    np.testing.assert_array_equal(read(convert, saved(Image.fromarray(counts).save, "png")), counts)


def test_a_dataset_path_overrides_the_search(server):
    file = hdf5({"exchange/data": stack("f4"), "other/views": stack("f4")[:, :2]})
    np.testing.assert_array_equal(server.compute("adjoint", file, dataset="other/views"),
                                  server.compute("adjoint", stack("f4")[:, :2]))
    assert server.post("/v1/adjoint", file, dataset="/none").problem(422)["parameter"] == "dataset"


@pytest.mark.parametrize("shape", [(7,), (3, 4), (2, 3, 4, 5)])
def test_ranks_are_kept(convert, shape):
    array = stack("f4", shape)
    file = saved(np.save, np.asfortranarray(array))
    for name in ("npy", "tiff", "h5", "mrc", "json"):
        np.testing.assert_array_equal(read(convert, convert(file, name)), array)
    assert json.loads(convert(file, "json"))["shape"] == list(shape)
    np.testing.assert_array_equal(np.float32(json.loads(convert(file, "json"))["data"]), array)
    np.testing.assert_array_equal(read(convert, hdf5({"a": array}, compression="gzip")), array)


@pytest.mark.parametrize("options", [
    {"compression": "zlib"}, {"compression": "zlib", "predictor": True, "rowsperstrip": 5},
    {"tile": (16, 32)}, {"tile": (16, 16), "compression": "zlib", "byteorder": ">"},
    {"bigtiff": True}, {"imagej": True}, {"imagej": True, "truncate": True}, {"rowsperstrip": 3},
    {"photometric": "miniswhite"}], ids=str)
def test_tiff_layouts(convert, options):
    file = saved(tifffile.imwrite, stack(), **options)
    np.testing.assert_array_equal(read(convert, file), stack())


def test_a_short_stack_that_tifffile_saves_as_colour_planes(convert):
    array = stack("f4", (3, 9, 11))
    file = saved(tifffile.imwrite, array, photometric="rgb", planarconfig="separate")
    np.testing.assert_array_equal(read(convert, file), array)


@pytest.mark.parametrize("name", ["png", "tiff"])
@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P"])
def test_grey_saved_in_any_mode(convert, name, mode):
    grey = stack("u1")[0]
    image = Image.fromarray(grey).convert(mode)
    if mode == "P":
        image = Image.fromarray(255 - grey)
        image.putpalette(np.arange(255, -1, -1, dtype="u1").repeat(3).tobytes())
    np.testing.assert_array_equal(read(convert, saved(image.save, name)), grey)


@pytest.mark.parametrize("planes", ["contig", "separate"])
def test_colour_becomes_luminance(convert, planes):
    rgb = stack("u1", (20, 21, 3))
    file = saved(tifffile.imwrite, rgb if planes == "contig" else np.moveaxis(rgb, 2, 0),
                 photometric="rgb", planarconfig=planes, tile=(16, 16))
    np.testing.assert_allclose(read(convert, file), rgb @ [0.2126, 0.7152, 0.0722], rtol=1e-6)


@pytest.mark.parametrize("dtype", ["<u2", ">f4"])
@pytest.mark.parametrize("options", [
    {"chunks": (1, 37, 41)}, {"chunks": (5, 1, 41)}, {"chunks": (3, 20, 30)}, {"chunks": (1, 2, 3)},
    {"chunks": (2, 10, 16), "compression": "gzip"}, {"compression": "gzip", "shuffle": True},
    {"compression": "gzip", "fletcher32": True}, {"compression": "szip"}, {"shuffle": True},
    {"compression": "lzf"},
    {"userblock_size": 512}, {"userblock_size": 1024, "chunks": (1, 37, 41)}], ids=str)
def test_hdf5_layouts(convert, options, dtype):
    file = hdf5({"exchange/data": stack(dtype)}, **options)
    np.testing.assert_array_equal(read(convert, file), stack(dtype))


def test_nxtomo_keys_and_radians(convert):
    def write(file):
        with h5py.File(file, "w") as h5:
            h5["entry0/instrument/detector/data"] = stack()
            h5["entry0/instrument/detector/image_key"] = [2, 1, 0, 3, 0]
            h5["entry0/sample/rotation_angle"] = [0, 0, 0, 1, np.pi / 2]
            h5["entry0/sample/rotation_angle"].attrs["units"] = np.bytes_("rad")
            h5["entry0/data/data"] = h5py.SoftLink("/entry0/instrument/detector/data")

    answer = json.loads(convert(saved(write), "json"))
    np.testing.assert_array_equal(answer["data"], stack()[[2, 4]])
    assert answer["geometry"]["angles"] == [0, 90]


def test_an_interleaved_virtual_dataset(convert):
    def write(file):
        layout = h5py.VirtualLayout(stack().shape, "u2")
        with h5py.File(file, "w") as h5:
            for i in range(2):
                h5[f"part{i}"] = stack()[i::2]
                layout[i::2] = h5py.VirtualSource(".", f"part{i}", stack()[i::2].shape)
            h5.create_virtual_dataset("exchange/data", layout)

    np.testing.assert_array_equal(read(convert, saved(write)), stack())


@pytest.mark.parametrize("way", ["link", "soft link", "storage", "virtual"])
def test_an_upload_reaches_no_other_file(server, tmp_path, way):
    other = tmp_path / "other.h5"
    other.write_bytes(hdf5({"data": stack()}))

    def write(file):
        with h5py.File(file, "w") as h5:
            if way == "link":
                h5["exchange/data"] = h5py.ExternalLink(str(other), "data")
            elif way == "soft link":
                h5["exchange/data"] = h5py.SoftLink("/away/data")
                h5["away"] = h5py.ExternalLink(str(other), "/")
            elif way == "storage":
                h5.create_dataset("exchange/data", (8, 8), "u1", external=[(str(other), 0, 64)])
            else:
                layout = h5py.VirtualLayout(stack().shape, "u2")
                layout[:] = h5py.VirtualSource(str(other), "data", stack().shape)
                h5.create_virtual_dataset("exchange/data", layout)

    assert "may not reach another file" in refusal(server, saved(write), 403)


def test_what_cannot_be_read_is_explained(server):
    def empty(file):
        with h5py.File(file, "w") as h5:
            h5.create_dataset("exchange/data", (10**5,) * 3, "f4", chunks=(1, 8, 8))

    assert "--max-array-size" in refusal(server, saved(empty), 413)
    two_arrays = hdf5({"a": stack(), "b": stack()})
    assert "/b (5 x 37 x 41 uint16)" in refusal(server, two_arrays, 422)
    assert "c8" in refusal(server, saved(np.save, stack("c8")), 422)
    assert "complex" in refusal(server, saved(tifffile.imwrite, stack("c8")), 422)
    assert "not a format" in refusal(server, saved(Image.new("L", (9, 9)).save, "jpeg"), 415)


def test_a_zip_with_a_folder_and_its_clutter(convert):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for i in (3, 0, 4, 1, 2):
                archive.writestr(f"scan/p_{i + 8}.tif", saved(tifffile.imwrite, stack()[i]))
            archive.writestr("__MACOSX/scan/._p_8.tif", "x")
            archive.writestr("scan/angles.txt", "0\n10\n20\n30\n40\n")

    answer = json.loads(convert(saved(write), "json"))
    np.testing.assert_array_equal(answer["data"], stack())
    assert answer["geometry"]["angles"] == [0, 10, 20, 30, 40]


def test_other_programs_read_the_results(convert):
    volume = stack("f4")
    file = json.dumps({"radond": 1, "content": "image", "geometry": {"pixel_size": 0.25},
                       "dtype": "float32", "data": volume.tolist()}).encode()
    with tifffile.TiffFile(io.BytesIO(convert(file, "tiff"))) as tiff:
        np.testing.assert_array_equal(tiff.asarray(), volume)
        assert len(tiff.pages) == 5 and tiff.series[0].dataoffset is not None
        assert tiff.imagej_metadata["spacing"] == 0.25
        assert tiff.pages[0].tags["XResolution"].value == (4, 1)
    with h5py.File(io.BytesIO(convert(file, "h5"))) as h5:
        np.testing.assert_array_equal(h5["exchange/data"], volume)
        assert json.loads(h5["exchange/data"].attrs["radond"])["geometry"]["pixel_size"] == 0.25
    with zipfile.ZipFile(io.BytesIO(convert(file, "zip"))) as archive:
        pages = [Image.open(io.BytesIO(archive.read(name))) for name in sorted(archive.namelist())]
        np.testing.assert_array_equal([np.asarray(page) for page in pages], volume)
    mrc = convert(file, "mrc")
    assert struct.unpack_from("<4i", mrc) == (41, 37, 5, 2) and mrc[208:212] == b"MAP "
    assert struct.unpack_from("<f", mrc, 40) == (41 * 0.25,)
    start = 1024 + struct.unpack_from("<i", mrc, 92)[0]
    np.testing.assert_array_equal(np.frombuffer(mrc[start:], "<f4"), volume.ravel())


def test_other_programs_read_one_slice(convert):
    image = stack("f4")[0] - 50
    file = saved(np.save, image)
    table = np.loadtxt(io.BytesIO(convert(file, "csv")), "f4", delimiter=",")
    np.testing.assert_array_equal(table, image)
    png = Image.open(io.BytesIO(convert(file, "png")))
    low, high = json.loads(png.text["radond"])["window"]
    assert (low, high) == (image.min(), image.max())
    np.testing.assert_allclose(low + np.asarray(png) / 65535 * (high - low), image, atol=1e-3)


@pytest.mark.parametrize("path", sorted(VERSION_1.glob("sinogram.*")), ids=lambda path: path.name)
def test_version_1_results_keep_opening(convert, path):
    answer = json.loads(convert(path.read_bytes(), "json"))
    np.testing.assert_allclose(answer["data"], np.arange(12).reshape(3, 4) / 4, atol=3e-5)
    if path.suffix != ".csv":
        assert answer["geometry"]["angles"] == [0, 60, 120]
        assert answer["geometry"]["center"] == 1.25


def test_a_form_of_shuffled_files_equals_the_array(server):
    views = stack("f4", (12, 2, 16))
    files = [("data", f"p_{i + 1}.tif", saved(tifffile.imwrite, views[i]))
             for i in np.random.default_rng(2).permutation(12)]
    stray = ("data", "p_180deg.tif", files[0][2])
    answer = server.post("/v1/reconstruct", *form([*files, stray]), format="npy")
    np.testing.assert_array_equal(answer.array(), server.compute("reconstruct", views))
    assert "p_180deg.tif" in answer.warnings
    with_gap = [file for file in files if file[1] != "p_7.tif"]
    assert "p_6.tif" in server.post("/v1/reconstruct", *form(with_gap)).headers["Radond-Finding"]


def test_a_nikon_folder_needs_no_parameter(radond, tmp_path):
    """A centred ball of radius 4 mm and 0.1 per mm, at a magnification of 2."""
    u, v = np.meshgrid(*[(np.arange(48) - 23.5) * 0.5] * 2)
    miss_squared = 100**2 * (u**2 + v**2) / (200**2 + u**2 + v**2)
    counts = 60000 * np.exp(-0.2 * np.sqrt(np.maximum(16 - miss_squared, 0)))
    scan = tmp_path / "scan"
    scan.mkdir()
    for view in range(60):
        tifffile.imwrite(scan / f"ball_{view + 1:04}.tif", counts.round().astype("u2"))
    (scan / "ball.xtekct").write_text(
        "[XTekCT]\nName=ball\nInputSeparator=_\nSrcToObject=100\nSrcToDetector=200\n"
        "DetectorPixelsX=48\nDetectorPixelsY=48\nDetectorPixelSizeX=0.5\nProjections=60\n"
        "AngularStep=6\nWhiteLevel=60000\n")
    radond("reconstruct", "scan", "-o", "slices/")
    with tifffile.TiffFile(sorted((tmp_path / "slices").iterdir())[24]) as middle:
        assert middle.asarray()[20:28, 20:28].mean() == pytest.approx(0.1, rel=0.02)
        assert middle.imagej_metadata["spacing"] == 0.25


def test_damaged_hdf5_files_do_not_end_the_service(start_server):
    """Each byte of the description of a dataset's chunks, overwritten in turn."""
    server = start_server(env={"LSAN_OPTIONS": "detect_leaks=0"})  # HDF5 leaks on such errors
    file = hdf5({"exchange/data": stack()}, chunks=(1, 37, 41), compression="gzip")
    chunk_shape = file.index(struct.pack("<4I", 1, 37, 41, 2))
    statuses = set()
    for place in range(chunk_shape - 11, chunk_shape + 16):
        for value in (0, 200):
            damaged = file[:place] + bytes([value]) + file[place + 1:]
            statuses.add(server.put("/v1/arrays/damaged", damaged).status)
    assert 400 in statuses and max(statuses) < 500
    longer_chunks = file[:chunk_shape] + b"\2" + file[chunk_shape + 1:]
    detail = refusal(server, longer_chunks, 400)
    assert "stated size" in detail or "ever written" in detail  # HDF5 1.14 finds no chunk


@pytest.mark.parametrize("dtype, shape", [("u2", (2101, 2003)), ("u1", (901, 703))])
def test_an_image_that_is_encoded_in_parts_reads_back(server, dtype, shape):
    image = np.random.default_rng(2).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    image[100:300] = 7
    server.put("/v1/arrays/parts", image).ok()

    def body(**query):
        return io.BytesIO(server.get("/v1/arrays/parts", **query).ok().body)

    assert np.array_equal(Image.open(body(format="png", bits=8 * image.itemsize)), image)
    assert np.array_equal(json.load(body(format="json"))["data"], image)
    assert np.array_equal(np.loadtxt(body(format="csv"), dtype, delimiter=","), image)
    server.put("/v1/arrays/parts", body(format="png").getvalue()).ok()  # libpng checks the sums
    server.delete("/v1/arrays/parts").ok()
