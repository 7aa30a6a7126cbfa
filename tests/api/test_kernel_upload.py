"""Kernels sent over HTTP, and the child process that runs them."""
import base64
import errno
import json
import platform
import struct

import numpy as np
import pytest

from radond_driver import Server

VALUES = np.arange(35, dtype=np.float32).reshape(5, 7)
OUT = {"output": "out", "shape": [4], "dtype": "int32"}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("upload"), "--allow-kernel-upload") as running:
        running.put("/v1/arrays/values", VALUES).ok()
        yield running


@pytest.fixture(scope="module")
def cpu_service(service):
    devices = service.get("/v1/devices").json()["devices"]
    if any(device["in_use"] and device["type"] != "cpu" for device in devices):
        pytest.skip("this machine cannot run kernels on a CPU device")
    return service


def run(service, source, *arguments, **members):
    size = {} if "groups" in members else {"global": members.pop("size", 1)}
    return service.post("/v1/kernels", {"source": source, "kernel": "k", **size,
                                        "arguments": list(arguments), **members})


def fetch(service, name):
    return service.get(f"/v1/arrays/{name}", format="npy").array()


def test_it_is_off_by_default(server):
    assert "--allow-kernel-upload" in run(server, "kernel void k(void) {}").problem(403)["detail"]


def test_every_kind_of_argument_arrives(service):
    source = """
        typedef struct { int a; float b; } pair;
        kernel void k(global const float *in, global float *out, float x, int3 v, pair p,
                      local float *tile, global int *none) {
            const size_t i = get_global_id(0);
            tile[get_local_id(0)] = in[i] * x;
            out[i] += tile[get_local_id(0)] + v.z + p.a * p.b + taps[1] + MORE + (none != 0);
            if (i == 3) printf("item %d\\n", (int)i);
        }"""
    answer = run(service, source, {"input": "values"}, {"input": "values", "output": "sum"}, 0.5,
                 [1, 2, 300], {"bits": base64.b64encode(struct.pack("if", 4, 0.25)).decode()},
                 {"local": 1024}, None, size=35, constants={"taps": [0, 20]},
                 values={"MORE": 4000}).ok().json()
    assert np.array_equal(fetch(service, "sum"), 1.5 * VALUES + 4321)
    assert np.array_equal(fetch(service, "values"), VALUES)
    assert answer["outputs"] == ["sum"] and answer["kernel_ms"] > 0
    assert answer["printed"] == "item 3\n"


def test_a_virtual_grid_runs_and_replays(service, radond, tmp_path):
    source = """kernel void k(global int *out) {
        if (RD_IS_PADDING) return;
        size_t at = 0;
        for (int d = get_work_dim() - 1; d >= 0; d--)
            at = at * get_global_size(d) + get_global_id(d);
        out[at] += at;
    }"""
    answer = run(service, source, {**OUT, "shape": [2, 3, 4, 3, 5]}, size=[5, 3, 4, 3, 2],
                 local=[4, 2], capture=True).ok().json()
    assert np.array_equal(fetch(service, "out"), np.arange(360).reshape(2, 3, 4, 3, 5))
    (tmp_path / "call.json").write_text(json.dumps(answer["call"]))
    (tmp_path / "own.cl").write_text(source)
    assert "largest difference 0 " in radond("replay", "call.json", "--source", "own.cl").stdout


def test_a_group_shrinks_until_the_kernel_fits(service):
    [device] = [device for device in service.get("/v1/devices").json()["devices"]
                if device["in_use"]]
    if device["driver"].startswith("6."):
        pytest.skip("this machine cannot tell a kernel's local memory, as PoCL 6 does not")
    source = """kernel void k(global int *out) {
        local int cells[RD_LOCAL_0 * EACH];
        cells[get_local_id(0) * out[1]] = RD_LOCAL_0;
        barrier(CLK_LOCAL_MEM_FENCE);
        out[0] = cells[out[1]];
    }"""
    run(service, source, OUT, groups=1, local=64, fit_local=True,
        values={"EACH": device["local_memory_bytes"] // 4 // 40}).ok()
    assert fetch(service, "out")[0] == 32


def test_parts_are_linked_and_kept(service):
    answer = run(service, '#include "f.h"\nkernel void k(global int *out) { out[1] = f(); }', OUT,
                 sources={"f.cl": "int f(void) { return N; }"}, headers={"f.h": "int f(void);"},
                 options="-DN=7", link_options="", groups=1, local=1, keep=True).ok().json()
    assert fetch(service, "out").tolist() == [0, 7, 0, 0]
    assert list(answer["sources"]) == ["source.cl", "f.cl"] and base64.b64decode(answer["binary"])


@pytest.mark.parametrize("parameters, arguments, members, status, words", [
    ("\nnonsense x", [1], {}, 422, "source.cl:2:"),
    ("global int *a", [7], {}, 422, "argument 0 of k (int* a) takes an array"),
    ("int n, read_only image2d_t a", [1, {"input": "values"}], {}, 422, "argument 1"),
    ("uchar n", [256], {}, 422, "fits uchar"),
    ("int n", [], {}, 422, "declares 1 arguments"),
    ("global int *a", [{"input": "absent"}], {}, 404, "absent"),
    ("global int *a", [{"output": "a"}], {}, 422, "shape"),
    ("global int *a", [{"output": "a", "shape": [2 ** 40]}], {}, 413, "--kernel-memory-limit"),
    ("global int *a", [{**OUT, "shape": [2 ** 23]}], {"capture": True}, 413, "argument 0"),
    ("void", [], {"globl": 1}, 422, "did you mean 'global'"),
    ("global int *a", [OUT], {"size": 0.5}, 422, "whole numbers"),
    ("global int *a", [OUT], {"local": 60000}, 422, "too large"),
])
def test_bad_requests_are_explained(service, parameters, arguments, members, status, words):
    reply = run(service, f"kernel void k({parameters}) {{}}", *arguments, **members)
    assert words in reply.problem(status)["detail"]


def test_a_crash_leaves_the_service_and_its_arrays_whole(cpu_service):
    reply = run(cpu_service, "kernel void k(global float *a) { a[0] = 9; a[1L << 50] = 1; }",
                {"input": "values", "output": "values"})
    assert "crashed" in reply.problem(422)["detail"]
    assert np.array_equal(fetch(cpu_service, "values"), VALUES)


def test_an_endless_kernel_is_stopped(start_server, cpu_service):
    service = start_server("--allow-kernel-upload", "--kernel-time-limit", 4)
    reply = run(service, "kernel void k(volatile global int *a) { while (!a[0]); }", OUT)
    assert "time limit of 4 s" in reply.problem(422)["detail"]
    assert service.compute("forward", VALUES).any()


def test_memory_is_limited(start_server):
    service = start_server("--allow-kernel-upload", "--kernel-memory-limit", "100M")
    reply = run(service, "kernel void k(global int *a) {}", {**OUT, "shape": [12_000_000]})
    assert reply.status in (413, 422) and "memory" in reply.json()["detail"]
    service.get("/v1/health").ok()


def test_the_compiler_cannot_read_other_files(service, tmp_path):
    if not service.post("/v1/kernels", {"source": ""}).ok().json()["confined"]["files"]:
        pytest.skip("this machine cannot use Landlock")
    (tmp_path / "private.h").write_text("word_from_a_private_file x;")
    detail = run(service, f'#include "{tmp_path}/private.h"').problem(422)["detail"]
    assert "private.h" in detail and "word_from" not in detail


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the kernel uses x86-64 instructions")
def test_a_kernel_gets_no_network_socket(cpu_service):
    source = """kernel void k(global int *out) {
        long result;
        __asm__ volatile("syscall" : "=a"(result) : "a"(41L), "D"(2L), "S"(1L), "d"(0L)
                         : "rcx", "r11", "memory");
        out[0] = result;
    }"""
    if not run(cpu_service, source, OUT).ok().json()["confined"]["system_calls"]:
        pytest.skip("this machine cannot use seccomp")
    refusal = fetch(cpu_service, "out")[0]
    run(cpu_service, source.replace("41L", "39L"), OUT).ok()  # getpid
    if fetch(cpu_service, "out")[0] == 0:
        pytest.skip("this machine cannot make a system call from a kernel")
    assert refusal == -errno.EPERM
