"""Files as other programs write them give the same array, or a refusal that names the cause."""
import json
import shutil
import subprocess
import zlib

import fabio
import h5py
import mrcfile
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from PIL import Image

from radond_driver import npy
from raw_scans import FULL_TURN, HALF_TURN, counts, flats, project, write_scan

STACK = np.random.default_rng(0).integers(0, 60000, (18, 8, 20), "u2")


@pytest.fixture
def read(server, tmp_path):
    """The array that the service makes of a file, or its reason for refusing."""
    def send(name):
        reply = server.put("/v1/arrays/read", (tmp_path / name).read_bytes())
        return server.get("/v1/arrays/read", format="npy").array() if reply.status < 300 else (
            reply.json()["detail"])
    return send


@pytest.fixture
def inspect(radond):
    return lambda *words: json.loads(radond("inspect", *words, check=False).stdout)


@pytest.mark.parametrize("seed", range(40))
def test_any_hdf5_layout_reads_as_h5py_does(read, tmp_path, seed):
    draw = np.random.default_rng(seed)
    data = (draw.random((12, 5, 130)) * 200).astype(draw.choice(["u1", "<u2", ">i2", "<f4", ">f8"]))
    chunks = tuple(int(draw.choice([1, size // 2, size])) for size in data.shape[:2]) + (130,)
    with h5py.File(tmp_path / "a.h5", "w", libver=str(draw.choice(["earliest", "latest"]))) as file:
        file.create_dataset("data", data=data, chunks=chunks, shuffle=bool(draw.integers(2)),
                            maxshape=[None if draw.random() < 0.4 else n for n in data.shape],
                            compression=draw.choice([None, None, "gzip"]))
    assert np.array_equal(read("a.h5"), data)


@pytest.mark.parametrize("options", [
    dict(truncate=True), dict(planarconfig="separate", photometric="minisblack"), dict(imagej=True),
    dict(ome=True, metadata=dict(axes="ZYX")), dict(bigtiff=True, compression="zlib"),
    dict(byteorder=">", compression="zlib", rowsperstrip=3), dict(tile=(16, 16))], ids=str)
def test_any_tiff_layout_reads_as_tifffile_does(read, tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", STACK, **options)
    assert np.array_equal(read("a.tif"), STACK)


def test_what_a_tiff_says_of_itself_is_heeded(read, tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, STACK[0], extratags=[(274, "H", 1, 4)])
    assert np.array_equal(read("a.tif"), STACK[0, ::-1])
    tifffile.imwrite(path, STACK, imagej=True, metadata=dict(cf=0, c0=-32768, c1=1))
    assert np.array_equal(read("a.tif"), STACK - 32768.0)
    tifffile.imwrite(path, STACK.reshape(9, 2, 8, 20), imagej=True)
    assert "2 channels" in read("a.tif")
    with tifffile.TiffWriter(path) as file:
        file.write(STACK[0, :2, :5], subfiletype=1, subifds=1, metadata=None)
        file.write(STACK[0], metadata=None)
    assert np.array_equal(read("a.tif"), STACK[0])
    tifffile.imwrite(path, STACK, compression="zlib")
    with tifffile.TiffFile(path) as file:
        pointer = file.pages[5].offset + 2 + 12 * len(file.pages[5].tags)
    whole = path.read_bytes()
    for cut in whole[:pointer + 2], whole[:pointer] + bytes(4) + whole[pointer + 4:]:
        path.write_bytes(cut)
        assert "cut short" in read("a.tif")


@pytest.mark.parametrize("order", [(1, 2, 3), (2, 1, 3), (3, 1, 2), (1, 3, 2)])
def test_an_mrc_has_its_own_axis_order(read, tmp_path, order):
    stored = STACK.transpose([3 - axis for axis in order[::-1]])
    with mrcfile.new(tmp_path / "a.mrc", stored) as file:
        file.header.mapc, file.header.mapr, file.header.maps = order
    assert np.array_equal(read("a.mrc"), STACK)


def test_fits_edf_and_bmp(read, tmp_path):
    fits.writeto(tmp_path / "a.fits", STACK)
    fabio.edfimage.EdfImage(STACK[0].astype("f4")).write(tmp_path / "a.edf")
    Image.fromarray(STACK[0, :, :19].astype("u1")).save(tmp_path / "a.bmp")
    assert np.array_equal(read("a.fits"), STACK) and np.array_equal(read("a.edf"), STACK[0])
    assert np.array_equal(read("a.bmp"), STACK[0, :, :19].astype("u1"))


@pytest.mark.parametrize("name, checksum", [("zeiss/txrm_test_chip_tomo.txrm", 0x5af6b4f6),
                                            ("fits/Image019_00267.fits", 0xb432630e),
                                            ("edf/frelon0675.edf", 0x2fd6ece0)])
def test_real_files_have_their_checksums(read, outside_data, name, checksum):
    assert zlib.crc32(read(outside_data("scanners/" + name)).astype("<f8").tobytes()) == checksum


@pytest.mark.parametrize("text, cause", [("1,n/a,n/a\n4,5,6\n7,8,9", "line 1"),
                                         ("1,2,3\n,,\n7,8,9", "line 3"),
                                         ("angle,b0,b1\n0,1,2\n60,3,4", "angles"),
                                         ('{"dtype": "uint8", "data": [[300, -5]]}', "300")])
def test_text_that_would_be_misread_is_refused(read, tmp_path, text, cause):
    (tmp_path / "a").write_text(text)
    assert cause in read("a")


def write_nxtomo(path, angles, units="degree", **more):
    keys = np.array([2] * 2 + [1] * 2 + [0] * 14)
    with h5py.File(path, "w") as file:
        file["entry/instrument/detector/data"] = STACK
        file["entry/instrument/detector/image_key"] = keys
        for name, (value, unit) in {"sample/rotation_angle": (angles, units), **more}.items():
            file["entry/" + name] = value
            file["entry/" + name].attrs["units"] = unit


@pytest.mark.parametrize("angles, units", [
    (np.arange(14) * 25.0, "deg"), (np.arange(15) * 25.0, "deg"),
    (np.arange(-4, 14)[:, None] * 25.0, "deg"), (np.radians(np.arange(14) * 25e3), "mrad")])
def test_nxtomo_angles_in_any_form(inspect, tmp_path, angles, units):
    write_nxtomo(tmp_path / "a.nx", angles, units)
    assert inspect("a.nx")["file"]["geometry"]["angles"] == pytest.approx(np.arange(14) * 25)


def test_nxtomo_gives_paganin_all_it_needs(radond, tmp_path):
    write_nxtomo(tmp_path / "a.nx", np.arange(14) * 13.0, **{
        "instrument/detector/x_pixel_size": (2e-6, "m"), "beam/incident_energy": (20, "keV"),
        "instrument/detector/distance": (5, "cm")})
    report = json.loads(radond("reconstruct", "a.nx", "-o", "a.tif", "--paganin=300", "--center=9",
                               "--report=-").stdout)
    used = {**report["parameters"], **report.get("geometry", {})}
    assert [used["paganin_" + name] for name in ("energy", "distance", "pixel")] == pytest.approx(
        [20, 50, 2])


@pytest.mark.parametrize("virtual", [False, True])
def test_frames_that_were_never_written_are_no_data(inspect, radond, tmp_path, virtual):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        if virtual:
            layout = h5py.VirtualLayout(STACK.shape, "u2")
            layout[:15] = h5py.VirtualSource(file.create_dataset("part", data=STACK[:15]))
            file.create_virtual_dataset("exchange/data", layout, fillvalue=7)
        else:
            file.create_dataset("exchange/data", STACK.shape, "u2", chunks=(1, 8, 20))[:15] = 1
    assert "never written" in radond("inspect", "a.h5", check=False).stderr
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file["exchange/theta"] = np.arange(18) * 10.0
    assert inspect("a.h5")["geometry"]["angles"] == pytest.approx(np.arange(15) * 10)


def write_frames(folder, pattern, frames, first=0):
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(frames, first):
        tifffile.imwrite(folder / pattern.format(number), frame)


# Rods of 0.3 per mm, on bins that are 0.05 mm wide at the axis.
SCANNERS = {
    "nikon": ("s.xtekct", "s_{:04}.tif", 1, -1,
              "[XTekCT]\nName=s\nSrcToObject=10\nSrcToDetector=40\n"
              "DetectorPixelSizeX=0.2\nProjections=240\nAngularStep=1.5\nWhiteLevel=40100\n"),
    "bruker": ("s.log", "s{:08}.tif", 0, 1, "[System]\nScanner=SkyScan1172\n[Acquisition]\n"
               "Filename Prefix=s\nNumber Of Files=240\nObject to Source (mm)=10\n"
               "Camera to Source (mm)=40\nImage Pixel Size (um)=50\nRotation Step (deg)=1.5\n"
               "Rotation Direction=CW\n"),
    "ge": ("s.pca", "s{:05}.tif", 1, 1,
           "[Geometry]\nFOD=10\nFDD=40\nVoxelSizeX=0.05\nCalibValue=-1.75\n"
           "[CT]\nNumberImages=240\n[Image]\nDimX=128\nDimY=4\nFreeRay=40100\n"),
    "tescan": ("scan settings.txt", "scan_{:06}.tif", 0, -1,
               "SOD : 10\nSDD : 40\nPixel size : 0.2\n"
               "Last angle : 358.5\ntotal projections : 240\n"),
}


@pytest.mark.parametrize("name", SCANNERS)
def test_a_scanners_folder_gives_the_right_volume(radond, server, tmp_path, name):
    settings, pattern, first, sense, text = SCANNERS[name]
    rays = project(sense * FULL_TURN, source=200)
    write_frames(tmp_path / "scan", pattern, counts(np.exp(-rays)), first)
    write_frames(tmp_path / "scan", "s_preview{}.tif", STACK[:2])
    write_frames(tmp_path / "scan/recon", pattern, STACK, first)
    write_frames(tmp_path / "scan", "io{:06}.tif" if name == "tescan" else "s_bright_{}.tif",
                 flats(1 if name == "tescan" else 0.5))
    (tmp_path / "scan" / settings).write_text(text)
    assert "warning" not in radond("reconstruct", "scan", "-o", "scan/recon_ref.tif").stderr
    radond("reconstruct", "scan", "-o", "again.npy")
    right = server.compute("reconstruct", npy(rays), type="cone", source_origin=10, center=65.25,
                           source_detector=40, detector_spacing=0.2, angle_range=360 * sense)
    for volume in tifffile.imread(tmp_path / "scan/recon_ref.tif"), np.load(tmp_path / "again.npy"):
        assert np.linalg.norm((volume - right)[:, 24:104, 24:104]) < 0.03 * np.linalg.norm(right)


def test_names_give_angles_and_places(inspect, tmp_path):
    angles = [-60, -20.5, 0, 31.25, 60]
    (tmp_path / "a").mkdir()
    for number, angle in enumerate(angles):
        tifffile.imwrite(tmp_path / f"a/t_{number}_{angle:.2f}.tif", STACK[0])
    assert inspect("a")["geometry"]["angles"] == pytest.approx(angles)
    write_frames(tmp_path / "b", "white_chalk_{}.tif", STACK[:6])
    write_frames(tmp_path / "b", "white_{}.tif", STACK[:2])
    (tmp_path / "b/white_chalk_2.tif").unlink()
    found = inspect("b")
    assert found["geometry"]["angles"] == pytest.approx([0, 30, 90, 120, 150])
    assert found["assumed"]["flats"] == 2
    (tmp_path / "c").mkdir()
    for name, part in ("scan.tif", STACK[:10]), ("scan@0001.tif", STACK[10:]):
        tifffile.imwrite(tmp_path / "c" / name, part)
    assert inspect("c")["shape"] == [18, 8, 20]


def test_flats_come_from_anywhere(inspect, tmp_path):
    np.save(tmp_path / "data.npy", counts(np.exp(-project(HALF_TURN))))
    write_frames(tmp_path, "ob_{}.tif", flats(count=3))
    write_scan(tmp_path / "other.h5", flats(count=7), flats(count=5), None)
    for words, count in (["ob_0.tif", "ob_1.tif", "ob_2.tif"], 3), (["other.h5"], 5), (
            ["other.h5::/exchange/data"], 7):
        assert inspect("data.npy", "--flat", *words)["assumed"]["flats"] == count


@pytest.mark.skipif(not shutil.which("gsf"), reason="libgsf-bin is not installed")
def test_a_zeiss_scan_gives_the_right_volume(radond, server, tmp_path):
    shifts = np.random.default_rng(0).integers(-3, 4, 240)[:, None] * [1, 0]
    frames = counts(np.exp(-project(-FULL_TURN, source=200, shifts=shifts)))
    whole = dict(ImageWidth=128, ImageHeight=4, NoOfImages=240, ImagesTaken=240, DataType=5,
                 XrayGeometry=1, AcquisitionMode=0)
    real = dict(Angles=FULL_TURN, PixelSize=50, StoRADistance=[-10] * 240, DtoRADistance=[30] * 240)
    streams = {**{f"ImageInfo/{name}": np.uint32(value) for name, value in whole.items()},
               **{f"ImageInfo/{name}": np.float32(value) for name, value in real.items()},
               **{f"ImageData{i // 100 + 1}/Image{i + 1}": frames[i] for i in range(240)},
               "ReferenceData/Image": flats()[0], "ReferenceData/DataType": np.uint32(5),
               "Alignment/X-Shifts": np.float32(-shifts[:, 0]),
               "Alignment/Y-Shifts": np.zeros(240, "f4"),
               "ReconSettings/CenterShift": np.float32(-1.75)}
    for name, value in streams.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(value.tobytes())
    subprocess.run(["gsf", "createole", "s.txrm", *{name.split("/")[0] for name in streams}],
                   cwd=tmp_path, check=True, capture_output=True)
    radond("reconstruct", "s.txrm", "-o", "v.npy")
    right = server.compute("reconstruct", npy(project(-FULL_TURN, source=200)), type="cone",
                           source_origin=10, center=65.25, source_detector=40,
                           detector_spacing=0.2, angle_range=-360)
    difference = (np.load(tmp_path / "v.npy") - right)[:, 24:104, 24:104]
    assert np.linalg.norm(difference) < 0.03 * np.linalg.norm(right)
