"""Finding, choosing and sharing devices."""
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

TWO_DEVICES = {"POCL_DEVICES": "pthread pthread"}
STACK = np.random.default_rng(3).random((5, 16, 16), dtype=np.float32)


def devices(server):
    return server.get("/v1/devices").ok().json()["devices"]


def test_devices_are_described(server, radond):
    [device] = [device for device in devices(server) if device["in_use"]]
    assert device["name"] in server.first_line + server.log()
    assert device["name"] in radond("devices").stdout
    assert device["memory_bytes"] >= device["max_buffer_bytes"] > device["local_memory_bytes"] > 0
    assert device["max_work_group_size"] >= 1 and len(device["max_work_item_sizes"]) == 3
    assert device["float64"] == ("cl_khr_fp64" in device["extensions"])
    assert device["gl_sharing"] == ("cl_khr_gl_sharing" in device["extensions"])


def test_without_a_platform_the_message_says_what_to_install(radond, tmp_path):
    done = radond("devices", env={"OCL_ICD_VENDORS": tmp_path}, check=False)
    assert done.returncode != 0 and "pocl-opencl-icd" in done.stderr


def test_a_device_that_is_not_there_is_refused(radond):
    done = radond("serve", "--port", 0, "--data-dir", "data", "--device", "0,99", check=False)
    assert done.returncode != 0 and "no device 99" in done.stderr


def test_nvidia_without_a_vendor_file_is_tried_and_never_passed_over_in_silence(
        only_pocl, start_server, radond, tmp_path):
    """The stand-in driver notes that the loader asked it for its platforms, and offers none."""
    if "OCL_ICD_VENDORS" in os.environ:
        pytest.skip("OCL_ICD_VENDORS decides which drivers are tried")
    (tmp_path / "driver.c").write_text("""
        #include <stdio.h>
        void *clGetExtensionFunctionAddress(const char *name) {
            fprintf(stderr, "asked for %s\\n", name);
            return 0;
        }""")
    subprocess.run(["cc", "-shared", "-fPIC", "driver.c", "-o", "libnvidia-opencl.so.1"],
                   cwd=tmp_path, check=True)
    env = {"LD_LIBRARY_PATH": tmp_path, "OCL_ICD_FILENAMES": "libpocl.so.2"}  # as images set it
    server = start_server(env=env)
    assert "asked for clIcdGetPlatformIDsKHR" in server.log()
    assert "NVIDIA" in server.log() and "NVIDIA" in server.get("/v1/devices").json()["notice"]
    np.save(tmp_path / "in.npy", STACK)
    assert "NVIDIA" in radond("forward", "in.npy", "-o", "out.npy", env=env).stderr


def test_two_devices_share_the_requests_and_agree_with_one(only_pocl, start_server, server,
                                                           tmp_path):
    expected = server.compute("forward", STACK)
    pair = start_server("--device", "0,1", "--cache-dir", tmp_path / "cache", env=TWO_DEVICES)
    assert [device["in_use"] for device in devices(pair)] == [True, True]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda _: pair.compute("forward", STACK), range(24)))
    assert all(np.array_equal(result, expected) for result in results)
    cache = pair.get("/v1/debug/programs").json()
    assert {program["device"] for program in cache["programs"]} == {0, 1}
    assert cache["builds"] == len({program["hash"] for program in cache["programs"]})


def test_the_second_device_alone(only_pocl, start_server, server):
    second = start_server("--device", "1", env=TWO_DEVICES)
    assert [device["in_use"] for device in devices(second)] == [False, True]
    assert np.array_equal(second.compute("forward", STACK), server.compute("forward", STACK))


def test_the_path_of_a_gpu_agrees_with_that_of_a_cpu(only_pocl, start_server, server):
    imitation = start_server(env={"RADOND_AS_GPU": 1})
    assert not devices(imitation)[0]["shares_host_memory"]
    assert np.allclose(imitation.compute("forward", STACK), server.compute("forward", STACK),
                       atol=1e-4)


FAULTY_DRIVER = """
    #define _GNU_SOURCE
    #define CL_TARGET_OPENCL_VERSION 120
    #include <CL/cl.h>
    #include <dlfcn.h>
    #include <unistd.h>
    #define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

    cl_int clFlush(cl_command_queue queue) {
        return access("lost", F_OK) == 0 ? CL_DEVICE_NOT_AVAILABLE : REAL(clFlush)(queue);
    }

    cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                          cl_int *code) {
        if (access("full", F_OK) != 0)
            return REAL(clCreateBuffer)(context, flags, size, host, code);
        if (code)
            *code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }"""


def test_a_failing_device_fails_one_request_clearly(start_server, server, tmp_path):
    (tmp_path / "faulty.c").write_text(FAULTY_DRIVER)
    subprocess.run(["cc", "-shared", "-fPIC", "faulty.c", "-o", "faulty.so"], cwd=tmp_path,
                   check=True)
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    faulty = start_server(env={"LD_PRELOAD": tmp_path / "faulty.so", "ASAN_OPTIONS": sanitizer},
                          cwd=tmp_path)
    for fault, words in [("full", "available"), ("lost", "device was lost")]:
        (tmp_path / fault).touch()
        reply = faulty.post("/v1/forward", STACK)
        assert reply.status >= 400 and words in reply.json()["detail"]
        (tmp_path / fault).unlink()
        assert np.array_equal(faulty.compute("forward", STACK), server.compute("forward", STACK))
    assert all(device.get("memory_in_use_bytes", 0) == 0 for device in devices(faulty))
