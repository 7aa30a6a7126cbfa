"""`radond doctor`, with stand-ins for broken drivers."""
import shutil
import subprocess
from pathlib import Path

import pytest


def library(folder, name, source):
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", folder / name], input=source,
                   text=True, check=True)
    return str(folder / name)


def problems(done):
    assert done.returncode == 1
    return [line for line in done.stdout.splitlines() if line.startswith("problem")]


def test_a_sound_machine_passes(radond):
    said = radond("doctor").stdout
    assert "computes rightly" in said and "problem" not in said


def test_without_a_driver_it_says_what_to_install(radond, tmp_path):
    done = radond("doctor", env={"OCL_ICD_VENDORS": tmp_path}, check=False)
    [problem] = problems(done)
    assert "pocl-opencl-icd" in problem and "no driver is registered" in done.stdout


def test_each_bad_vendor_file_is_named_beside_a_good_one(radond, tmp_path):
    vendors = shutil.copytree(Path("/etc/OpenCL/vendors"), tmp_path / "vendors")
    (vendors / "empty.icd").write_text("")
    (vendors / "gone.icd").write_text("libgone.so.1\n")
    (vendors / "other.icd").write_text(library(tmp_path, "other.so", "int other;"))
    done = radond("doctor", env={"OCL_ICD_VENDORS": vendors}, check=False)
    empty, gone, other = [line for line in problems(done) if ".icd" in line]
    assert "empty.icd" in empty and "is empty" in empty
    assert "gone.icd" in gone and "libgone.so.1: cannot open" in gone
    assert "other.icd" in other and "no OpenCL driver" in other
    assert "computes rightly" in done.stdout


@pytest.mark.parametrize("fault, words", [("abort()", "crashes (Aborted)"), ("pause()", "hangs"),
                                          ("_exit(0)", "it exits")])
def test_it_outlives_a_driver_that_fails_as_it_loads(radond, tmp_path, fault, words):
    (tmp_path / "bad.icd").write_text(library(tmp_path, "bad.so", f"""
        #include <stdlib.h>
        #include <unistd.h>
        __attribute__((constructor)) static void load(void) {{ {fault}; }}"""))
    done = radond("doctor", "--trial-timeout=1", env={"OCL_ICD_VENDORS": tmp_path}, check=False)
    assert words in problems(done)[0] and "bad.icd" in problems(done)[0]


@pytest.mark.unsanitized
@pytest.mark.parametrize("source, words", [
    ("int clBuildProgram() { return -3; } int clCompileProgram() { return -3; }", "cannot compute"),
    ("int clEnqueueNDRangeKernel() { return 0; }", "cannot compute")])
def test_a_device_that_is_listed_but_does_not_work(radond, tmp_path, source, words):
    done = radond("doctor", env={"LD_PRELOAD": library(tmp_path, "bad.so", source)}, check=False)
    assert words in problems(done)[0]
