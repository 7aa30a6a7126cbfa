"""A driver that computes wrongly, or drops a kernel, never gives a wrong result."""
import numpy as np
import pytest

from shapes import disc_sinogram
from test_doctor import library

pytestmark = pytest.mark.unsanitized

WRAPPER = """#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t *offset, const size_t *all, const size_t *group,
                              cl_uint waits, const cl_event *events, cl_event *event) {
    __typeof__(clEnqueueNDRangeKernel) *real = dlsym(RTLD_NEXT, "clEnqueueNDRangeKernel");
    char name[99];
    cl_context context;
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    clGetKernelInfo(kernel, CL_KERNEL_CONTEXT, sizeof context, &context, NULL);
    if (!strstr(name, "adjoint") || !strcmp(name, "planar_adjoint"))
        return real(queue, kernel, rank, offset, all, group, waits, events, event);
    if (event) {
        *event = clCreateUserEvent(context, NULL);
        clSetUserEventStatus(*event, %s);
    }
    return CL_SUCCESS;
}
"""


def reconstruct(radond, folder, status, trials):
    np.save(folder / "in.npy", disc_sinogram(20))
    env = dict(LD_PRELOAD=library(folder, "bad.so", WRAPPER % status), RADOND_TRIALS=trials,
               RADOND_CACHE_DIR=folder / "cache")
    return radond("reconstruct", "in.npy", "-o", "out.npy", env=env, check=False)


def test_a_fast_kernel_that_fails_its_trial_gives_way(radond, tmp_path):
    for _ in "cold", "warm":
        done = reconstruct(radond, tmp_path, "CL_COMPLETE", 1)
        assert done.returncode == 0 and done.stderr.count("warning") == 1, done.stderr
        assert np.load(tmp_path / "out.npy")[28:36, 28:36].mean() == pytest.approx(1, abs=0.01)


def test_a_terminated_kernel_is_an_error(radond, tmp_path):
    done = reconstruct(radond, tmp_path, "-5", 0)
    assert done.returncode == 1 and "terminated" in done.stderr
    assert not (tmp_path / "out.npy").exists()
