"""The manual's commands work and give what it says, and its links lead somewhere."""
import re
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter

from manual import PAGES, Reader, blocks
from radond_driver import ROOT, environment
from shapes import relative_error, spot_sinogram

TESTED_APART = ("README", "tutorial-", "embedding", "conventions")


@pytest.fixture
def reader(tmp_path, server):
    at_work = Reader(tmp_path, server)
    yield at_work
    at_work.close()


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))


def anchors(page):
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in links(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {ROOT / path for path, _ in links(PAGES[0])}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_source_files_that_a_page_names_exist(page):
    for path in re.findall(r"`((?:server|operators|kernels|tests|web)/[\w/-]+\.\w+)", prose(page)):
        assert "NAME" in path or (ROOT / path).exists(), path


def write_samples(folder):
    """The files that the topic pages take as given."""
    sinogram = spot_sinogram()
    counts = (100 + 1000 * np.exp(-0.05 * sinogram)).astype(np.uint16)
    np.save(folder / "sinogram.npy", sinogram)
    tifffile.imwrite(folder / "sinogram.tif", sinogram)
    tifffile.imwrite(folder / "counts.tif", counts)
    with h5py.File(folder / "scan.h5", "w") as scan:
        scan["exchange/data"] = np.repeat(counts[:, None], 4, axis=1)
        scan["exchange/data_white"] = np.full((2, 4, 64), 1100, np.uint16)
        scan["exchange/data_dark"] = np.full((2, 4, 64), 100, np.uint16)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh") and
                                  not page.stem.startswith(TESTED_APART)], ids=lambda p: p.stem)
def test_the_commands_of_a_topic_succeed(reader, page):
    write_samples(reader.folder)
    reader.follow(page)


def picture(path):
    return np.array(Image.open(path), float).ravel()


def test_the_readmes_walnut_is_its_picture(reader, outside_data):
    shutil.copy(outside_data("scans/walnut/walnut_sinogram.png"), reader.folder)
    reader.run(blocks(PAGES[0], "sh")[0])
    pictures = picture(reader.folder / "walnut.png"), picture(ROOT / "docs/images/walnut.png")
    assert np.corrcoef(*pictures)[0, 1] > 0.99


def test_the_readmes_first_steps(reader):
    for block in blocks(PAGES[0], "sh")[1:]:
        reader.run(block)
    for result in ("slice.png", "slice.tif"):
        pictures = picture(reader.folder / "head.png"), picture(reader.folder / result)
        assert np.corrcoef(*pictures)[0, 1] > 0.95


def found_center(printed):
    return float(re.search(r"found the centre at bin (\S+)", printed)[1])


def test_the_beamline_tutorial(reader, outside_data):
    shutil.copy(outside_data("scans/tooth.h5"), reader.folder)
    printed = reader.follow("docs/tutorial-beamline.md")
    assert '"views": 181' in printed and "event: done" in printed
    assert found_center(printed) == pytest.approx(295.8, abs=0.1)
    with h5py.File(reader.folder / "volume.h5") as job:
        for volume in tifffile.imread(reader.folder / "volume.tif"), job["exchange/data"][:]:
            assert np.median(volume[volume > 0.0062]) == pytest.approx(0.0077, rel=0.05)
            dentine = volume[(volume > 0.003) & (volume < 0.0062)]
            assert np.median(dentine) == pytest.approx(0.0047, rel=0.05)


def test_the_cone_beam_tutorial(reader):
    printed = reader.follow("docs/tutorial-cone-beam.md")
    assert found_center(printed) == pytest.approx(66.5, abs=0.1) and "warning" not in printed

    def value(name, voxel, x, y, z):
        volume = tifffile.imread(reader.folder / name)
        k, i, j = (np.array(volume.shape) / 2 + np.array([z, -y, x]) / voxel).round().astype(int)
        return volume[k - 1:k + 1, i - 1:i + 1, j - 1:j + 1].mean()

    for name, voxel in ("volume.tif", 0.2), ("tv.tif", 0.4):
        values = [value(name, voxel, *point) for point in [(0, -4, 0), (3, 2, 0), (-3, -1, 2)]]
        assert values == pytest.approx([0.05, 0.2, 0], abs=0.005)
    assert value("bead.tif", 0.1, 0, 0, 0) == pytest.approx(0.2, abs=0.01)


def test_the_kernel_tutorial(reader):
    printed = reader.follow("docs/tutorial-kernel.md")
    assert re.findall(r'"passed":(\w+)', printed) == ["true", "true", "false"]
    assert "they differ" in printed
    head, blob, sart = (gaussian_filter(np.load(reader.folder / f"{name}.npy"), 2)
                        for name in ("head", "blob", "sart"))
    assert relative_error(blob, head) < 0.05 and relative_error(sart, head) < 0.05
    assert "blob_forward" in (reader.folder / "blob.npy.trace.json").read_text()


def test_the_laminography_example(reader):
    reader.follow("docs/conventions.md")
    plate, layers = (np.load(reader.folder / f"{name}.npy") for name in ("plate", "layers"))
    assert np.corrcoef(plate[8].ravel(), layers[8].ravel())[0, 1] > 0.9
    with h5py.File(reader.folder / "tilted.h5") as scan:
        assert scan["exchange/data"][:].sum(axis=(1, 2)) == pytest.approx(plate.sum(), rel=0.01)


def test_scipy_solves_through_the_service(reader):
    printed = reader.follow("docs/embedding.md")
    assert float(re.search(r"relative error (\S+)", printed)[1]) < 0.1


@pytest.mark.unsanitized
@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_of_a_page_runs(tmp_path, page):
    write_samples(tmp_path)
    subprocess.run([sys.executable, "-c", "\n".join(blocks(ROOT / page, "python"))], check=True,
                   cwd=tmp_path, env=environment({"PYTHONPATH": ROOT / "operators/python"}))
