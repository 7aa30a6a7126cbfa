/* Prepares the process for the OpenCL drivers, which read their settings once. */
#include "operators/base/file.h"
#include "operators/runtime/internal.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#define NVIDIA_LIBRARY "libnvidia-opencl.so.1"
#define SCRATCH_PREFIX "radond-scratch-"
#define SCRATCH_GRACE_SECONDS 60
#define SCRATCH_MIN_FREE_BYTES (16U << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool prepared;
static char scratch[PATH_MAX];

static pid_t scratch_owner; /* a forked child must not remove it */

static void remove_scratch(void) {
    if (getpid() == scratch_owner)
        rd_path_remove(scratch);
}

/* A living process holds a lock on its scratch folder. Other hosts may not see that lock, so each
 * sweeps only its own. */
static void sweep_scratch(const char *prefix) {
    char pattern[PATH_MAX + 1];
    glob_t folders;
    snprintf(pattern, sizeof pattern, "%s*", prefix);
    if (glob(pattern, GLOB_NOSORT, NULL, &folders) != 0)
        return;
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        struct stat status;
        const int fd = open(folders.gl_pathv[i], O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (fd < 0)
            continue;
        if (fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
            time(NULL) - status.st_mtime > SCRATCH_GRACE_SECONDS &&
            flock(fd, LOCK_EX | LOCK_NB) == 0)
            rd_path_remove(folders.gl_pathv[i]);
        close(fd);
    }
    globfree(&folders);
}

static bool make_scratch_in(const char *parent) {
    struct statvfs volume;
    char host[64] = "";
    if (!parent || statvfs(parent, &volume) != 0 || (volume.f_flag & ST_NOEXEC) ||
        volume.f_bavail * volume.f_frsize < SCRATCH_MIN_FREE_BYTES)
        return false;
    gethostname(host, sizeof host - 1);
    const int length = snprintf(scratch, sizeof scratch, "%s/" SCRATCH_PREFIX "%s.", parent, host);
    if (length < 0 || (size_t)length + sizeof "XXXXXX" > sizeof scratch)
        return false;
    sweep_scratch(scratch);
    memcpy(scratch + length, "XXXXXX", sizeof "XXXXXX");
    if (!mkdtemp(scratch))
        return false;
    const int held_until_exit = open(scratch, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (held_until_exit >= 0)
        flock(held_until_exit, LOCK_EX | LOCK_NB);
    scratch_owner = getpid();
    atexit(remove_scratch);
    return true;
}

static bool make_scratch(const char *cache_root) {
    const char *const parents[] = {getenv("TMPDIR"), "/tmp", cache_root, "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < RD_COUNT(parents); i++)
        if (make_scratch_in(parents[i]))
            return true;
    scratch[0] = '\0';
    return false;
}

const char *rd_runtime_scratch_dir(void) {
    return *scratch ? scratch : NULL;
}

/* PoCL finds no device without a writable cache, and crashes on a damaged one. So it gets a private
 * one, and only radond's checksummed entries outlive the process. Without specialisation those hold
 * the machine code for every group size. */
static void prepare_pocl(void) {
    setenv("POCL_CACHE_DIR", scratch, 1);
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0);
    const char *path = getenv("PATH");
    if (!path || !*path)
        setenv("PATH", "/usr/local/bin:/usr/bin:/bin", 1); /* it runs ld */
}

/* In another program's process, PoCL keeps its own settings. It borrows the scratch folder only if
 * it has no cache, which would hide its device. Says whether POCL_CACHE_DIR was set. */
static bool lend_pocl_a_cache(void) {
    const char *xdg = getenv("XDG_CACHE_HOME");
    const char *parent = xdg && *xdg ? xdg : getenv("HOME");
    return !getenv("POCL_CACHE_DIR") && parent && access(parent, W_OK) != 0 &&
           setenv("POCL_CACHE_DIR", scratch, 1) == 0;
}

static bool write_vendor_file(size_t number, const char *library) {
    char path[PATH_MAX + 32];
    rd_error ignored;
    snprintf(path, sizeof path, "%s/%03zu.icd", scratch, number);
    return rd_file_write(path, library, strlen(library), false, &ignored) == RD_OK;
}

/* Copies the system's vendor files to the scratch folder; says whether NVIDIA's is among them. */
static bool copy_vendor_files(void) {
    glob_t files;
    bool has_nvidia = false;
    if (glob("/etc/OpenCL/vendors/*.icd", 0, NULL, &files) != 0)
        return false;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        rd_text library = {0};
        rd_error ignored;
        if (rd_file_read(files.gl_pathv[i], PATH_MAX, &library, &ignored) == RD_OK) {
            has_nvidia |= strstr(rd_text_string(&library), "libnvidia-opencl") != NULL;
            write_vendor_file(i + 1, rd_text_string(&library));
        }
        rd_text_free(&library);
    }
    globfree(&files);
    return has_nvidia;
}

/* Containers get NVIDIA's library, but not the vendor file that announces it. Says whether the
 * loader now points at the scratch folder. */
static bool announce_nvidia(void) {
    char folder[PATH_MAX + 1];
    if (getenv("OCL_ICD_VENDORS") || getenv("OPENCL_VENDOR_PATH"))
        return false;
    if (!dlopen(NVIDIA_LIBRARY, RTLD_LAZY) || copy_vendor_files() ||
        !write_vendor_file(0, NVIDIA_LIBRARY "\n"))
        return false;
    snprintf(folder, sizeof folder, "%s/", scratch);
    return setenv("OCL_ICD_VENDORS", folder, 1) == 0;
}

bool rd_nvidia_driver_present(void) {
    return access("/dev/nvidiactl", F_OK) == 0 || dlopen(NVIDIA_LIBRARY, RTLD_LAZY) != NULL;
}

rd_status rd_drivers_load(const char *cache_root, cl_platform_id *platforms, cl_uint capacity,
                          cl_uint *count, rd_error *err) {
    bool redirected = false;
    bool lent = false;
    pthread_mutex_lock(&lock);
    if (!prepared && make_scratch(cache_root)) {
        if (rd_process_is_owned())
            prepare_pocl();
        else
            lent = lend_pocl_a_cache();
        redirected = announce_nvidia();
    }
    prepared = true;
    *count = rd_drivers_start(platforms, capacity);
    if (redirected)
        unsetenv("OCL_ICD_VENDORS"); /* child processes outlive the folder */
    if (lent)
        unsetenv("POCL_CACHE_DIR");
    pthread_mutex_unlock(&lock);
    if (*count == 0)
        return rd_fail(err, RD_EDEVICE, NULL,
                       "no OpenCL platform was found. To compute on the CPU, install PoCL (Debian "
                       "and Ubuntu: apt install pocl-opencl-icd); for a GPU, install its vendor's "
                       "OpenCL driver, such as nvidia-opencl-icd or intel-opencl-icd");
    return RD_OK;
}
