"""What a script relies on: statuses, reports, files of settings, outputs, and lists of jobs."""
import json
import os
import shutil
import signal
import subprocess

import mrcfile
import numpy as np
import pytest
import tifffile
import zarr

from radond_driver import RADOND, environment, npy
from raw_scans import HALF_TURN, counts, flats, project, write_scan
from service_support import LONG, disc, look, submit, until

SCALE = ["--detector-spacing=0.1", "--pixel-size=0.2", "--length-unit=mm", "--size=64"]


@pytest.fixture(autouse=True)
def scans(tmp_path):
    for name, center in ("a.h5", 65.25), ("b.h5", 60):
        write_scan(tmp_path / name, counts(np.exp(-project(HALF_TURN, center=center))), flats(),
                   HALF_TURN)


def report_of(radond, *words):
    done = radond("reconstruct", *words, "--report", "-", check=False)
    return done.returncode, json.loads(done.stdout)


@pytest.mark.parametrize("words, status", [
    (["a.h5"], 0), (["a.h5", "--device=99"], 2), (["a.h5", "--filter=best"], 2), (["no.h5"], 3),
    (["a.h5", "--views=0:100", "--center=65"], 0), (["a.h5", "--window=0,1"], 2),
    (["a.h5", "--views=0:100", "--center=65", "--strict"], 3)])
def test_the_status_says_whose_fault_it_is(radond, tmp_path, words, status):
    found, report = report_of(radond, *words, "-o", "out.npy")
    assert found == status and (tmp_path / "out.npy").exists() == (status == 0)
    assert {"inputs", "parameters", "findings", "warnings", "seconds",
            "error" if status else "output"} <= set(report)


def test_a_full_disk_is_the_machines_fault(radond):
    assert radond("reconstruct", "a.h5", "-o", "/dev/full", check=False).returncode == 1


def test_settings_serve_another_scan_which_is_examined_afresh(radond, tmp_path):
    radond("reconstruct", "a.h5", "-o", "a.tif", "--filter=hann", "--size=50")
    radond("reconstruct", "a.h5", "-o", "again.tif", "--parameters=a.tif")
    assert np.array_equal(*(tifffile.imread(tmp_path / name) for name in ("a.tif", "again.tif")))
    radond("calibrate", "a.h5", "-o", "a.json", "--size=50")
    for settings in "a.tif", "a.json":
        _, report = report_of(radond, "b.h5", "-o", "b.tif", "--parameters", settings)
        assert report["geometry"]["center"] == pytest.approx(60, abs=0.2)
        assert tifffile.imread(tmp_path / "b.tif").shape == (4, 50, 50)
    (tmp_path / "odd.json").write_text('{"geometry": {"size": 9}, "filtr": "hann"}')
    assert "filter" in report_of(radond, "a.h5", "-o", "c.tif", "--parameters=odd.json")[1][
        "error"]["detail"]


def other_value(schema):
    """A value that is not the default, if the schema suggests one."""
    for option in schema.get("anyOf", [schema]):
        for value in option.get("enum", [])[::-1]:
            if value != schema.get("default") and value != "auto":
                return value
        if option.get("type") == "boolean":
            return not schema.get("default", True) if "default" in schema else "true"
        if option.get("type") in ("integer", "number"):
            return min(max(3, option.get("minimum", 3)), option.get("maximum", 3) * 0.5 + 1.5)
    return None


@pytest.mark.unsanitized
@pytest.mark.filterwarnings("ignore")
def test_no_parameter_is_accepted_and_then_ignored(server, tmp_path):
    """Each changes the answer, or is refused, or gets a warning."""
    import radond as package
    scan = (tmp_path / "a.h5").read_bytes()
    plain = server.post("/v1/reconstruct", scan, format="json").ok().json()
    same_by_design = {"async", "profile", "capture", "strict", "overwrite", "format", "repair",
                      "reverse", "log", "capture_limit", "order"}
    same_by_design |= {"least_beam", "zingers", "stripes", "stripe_snr"}  # the scan is clean
    same_by_design |= {"precision"}  # the answer says which ran
    ignored = []
    for name, schema in package.parameters().items():
        value = other_value(schema)
        if value is None or name in same_by_design:
            continue
        reply = server.post("/v1/reconstruct", scan, format="json", **{name: value})
        answer = reply.json()
        if reply.status == 200 and name not in reply.warnings and all(
                answer.get(key) == plain.get(key) for key in ("data", "geometry", "voxel")):
            ignored.append(name)
    assert not ignored, " ".join(ignored)


def test_measured_data_is_never_replaced(radond, tmp_path):
    (tmp_path / "link.h5").symlink_to("b.h5")
    before = (tmp_path / "b.h5").read_bytes()
    for words in ["a.h5", "-o", "b.h5"], ["b.h5", "-o", "link.h5", "--overwrite"]:
        assert radond("reconstruct", *words, check=False).returncode == 2
    assert (tmp_path / "b.h5").read_bytes() == before
    radond("reconstruct", "a.h5", "-o", "link.h5", "--overwrite")
    (tmp_path / "b.h5").chmod(0o600)
    radond("reconstruct", "a.h5", "-o", "link.h5")
    assert (tmp_path / "link.h5").is_symlink() and (tmp_path / "b.h5").stat().st_mode % 512 == 0o600


def test_a_folder_that_exists_is_filled(radond, tmp_path):
    (tmp_path / "slices").mkdir(0o750)
    before = (tmp_path / "slices").stat()
    radond("reconstruct", "a.h5", "-o", "slices/", "--bits=16")
    radond("reconstruct", "a.h5", "-o", "slices/", "--slices=0:2", "--overwrite")
    after = (tmp_path / "slices").stat()
    assert (after.st_ino, after.st_mode) == (before.st_ino, before.st_mode)
    assert len(os.listdir(tmp_path / "slices")) == 2


def test_an_export_counts_what_it_clips(radond):
    report = report_of(radond, "a.h5", "-o", "a.tif", "--bits=8", "--window=-1,0.025")[1]
    assert report["info"]["clipped"] == pytest.approx(4 * np.pi * (64 + 16), rel=0.1)


def test_hangups_are_ignored_under_nohup_and_a_kill_leaves_nothing(tmp_path):
    words = [RADOND, "reconstruct", "a.h5", "-o", "out.tif", "--method=sirt", "--iterations=100000"]
    with subprocess.Popen(["nohup", *words], cwd=tmp_path, env=environment(),
                          stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as run:
        try:
            assert b"%" in run.stderr.readline()
            run.send_signal(signal.SIGHUP)
            with pytest.raises(subprocess.TimeoutExpired):
                run.wait(1)
        finally:
            run.kill()
    assert sorted(os.listdir(tmp_path)) == ["a.h5", "b.h5"]


def test_results_carry_their_true_voxel(radond, tmp_path):
    for name in "v.npy", "v.mrc", "v.zarr", "v.vgi":
        radond("reconstruct", "a.h5", "-o", name, *SCALE)
    volume = np.load(tmp_path / "v.npy")
    assert mrcfile.validate(tmp_path / "v.mrc")
    with mrcfile.open(tmp_path / "v.mrc") as file:
        assert file.voxel_size.tolist() == pytest.approx([2e6, 2e6, 1e6])
    store = zarr.open(str(tmp_path / "v.zarr"), "r")
    scales = store.attrs["multiscales"][0]
    assert np.array_equal(store["0"], volume) and scales["axes"][0]["unit"] == "millimeter"
    assert scales["datasets"][0]["coordinateTransformations"][0]["scale"] == [0.1, 0.2, 0.2]
    assert np.array_equal(np.fromfile(tmp_path / "v.vol", "<f4"), volume.ravel())
    assert "resolution = 0.2 0.2 0.1" in (tmp_path / "v.vgi").read_text()


def test_a_pyramid_holds_the_means(radond, tmp_path):
    for name in "v.npy", "v.zarr":
        radond("reconstruct", "a.h5", "-o", name, "--size=600")
    means = np.load(tmp_path / "v.npy").reshape(2, 2, 300, 2, 300, 2).mean(axis=(1, 3, 5))
    assert np.allclose(zarr.open(str(tmp_path / "v.zarr"), "r")["1"], means, atol=1e-7)


@pytest.mark.skipif(not shutil.which("imagej"), reason="imagej is not installed")
def test_imagej_opens_a_tiff_with_its_scale(radond, tmp_path):
    radond("reconstruct", "a.h5", "-o", "v.tif", *SCALE)
    (tmp_path / "Size.java").write_text("""public class Size { public static void main(String[] a) {
        ij.ImagePlus v = ij.IJ.openImage(a[0]);
        ij.measure.Calibration c = v.getCalibration();
        System.out.printf("%.4f %.4f %s %d", c.pixelWidth, c.pixelDepth,
                          c.getUnit(), v.getNSlices());
        }}""")
    said = subprocess.run(["java", "-Djava.awt.headless=true", "-cp", "/usr/share/java/ij.jar",
                           "Size.java", tmp_path / "v.tif"], cwd=tmp_path, capture_output=True,
                          text=True, timeout=60)
    assert said.stdout == "0.2000 0.1000 mm 4", said


def test_a_scan_goes_from_file_to_file_within_the_roots(start_server, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/away").symlink_to(tmp_path)
    service = start_server("--data-root", tmp_path, "--output-root", tmp_path / "out")
    assert "a.h5" in service.get("/v1/files").ok().body.decode()
    service.get("/v1/files?path=..").problem(403)

    def reconstruct(name, **more):
        return service.post("/v1/reconstruct", input="file:a.h5", output="file:" + name, **more)

    reconstruct("v.tif").ok()
    reconstruct("v.tif").problem(409)
    reconstruct("v.tif", overwrite=True, size=9).ok()
    assert tifffile.imread(tmp_path / "out/v.tif").shape == (4, 9, 9)
    for name in "../v.tif", "away/v.tif":
        reconstruct(name).problem(403)


def test_jobs_are_labelled_filtered_and_waited_for(start_server):
    service = start_server()
    quick, slow = submit(service, "label=rock%201"), submit(service, LONG + "&label=slow")
    assert look(service, quick + "?wait=60")["state"] == "done"
    until(lambda: look(service, slow)["state"] == "running")
    for query, job in ("label=rock%201", quick), ("state=running", slow):
        assert [item["id"] for item in look(service, "/v1/jobs?" + query)["jobs"]] == [
            job.split("/")[-1]]
    service.delete(slow).ok()
    whole = service.get(quick + "/result")
    assert service.get(quick + "/result", headers={"Range": "bytes=10-"}).body == whole.body[10:]
    assert service.get(quick + "/result",
                       headers={"If-None-Match": whole.headers["ETag"]}).status == 304


@pytest.mark.parametrize("header, status", [({"Content-Range": "bytes 12-99/100"}, 400),
                                            ({"If-None-Match": "*"}, 412),
                                            ({"If-Match": '"x"'}, 412)])
def test_a_resumed_or_conditional_put_keeps_the_array(server, header, status):
    server.put("/v1/arrays/kept", npy(disc())).ok()
    server.put("/v1/arrays/kept", npy(disc(value=2)), header).problem(status)
    assert np.array_equal(server.get("/v1/arrays/kept").array(), disc())


@pytest.mark.skipif(os.geteuid() != 0, reason="this machine cannot lend a second account")
def test_another_account_is_kept_out(start_server):
    service = start_server()
    said = subprocess.run(["curl", "-s", "-w", "%{http_code}", service.url + "/v1/arrays"],
                          user=65534, capture_output=True, text=True).stdout
    assert said[-3:] in ("401", "403") and service.data_dir.stat().st_mode & 0o077 == 0
