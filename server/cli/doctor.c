/* `radond doctor`. A broken driver may crash or hang, so each trial has a process of its own. */
#include "server/cli/commands.h"

#include "operators/api/radond.h"
#include "operators/base/file.h"
#include "operators/fft/fft.h"
#include "operators/projectors/trial.h"
#include "server/cli/terminal.h"

#include <dlfcn.h>
#include <glob.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SYSTEM_VENDORS "/etc/OpenCL/vendors"
#define NO_CACHE "/dev/null" /* nothing can be kept there, so the compiler is tried too */

typedef struct {
    double trial_timeout;
    const char *cache_dir;
    int compare;
} options;

static const rd_param params[] = {
    {RD_DOUBLE(options, trial_timeout), .fallback = "120", RD_RANGE(1, 1e6), .unit = "s",
     .help = "How long a driver may take over one trial"},
    {RD_FLAG(options, compare), .fallback = "true",
     .help = "Compare every fast kernel with its plain twin, which takes minutes the first time"},
    {RD_TEXT(options, cache_dir), .automatic = "~/.cache/radond",
     .help = "Where the comparisons keep their programs and verdicts"},
    {0}};
static const rd_param_group group = {"doctor", params, sizeof(options)};
const rd_param_group *const rd_doctor_groups[] = {&group, NULL};

/* Shared with the trials' processes. */
typedef struct {
    options options;
    int problems;
    size_t devices, comparisons;
    bool trial_ended;
} findings;

RD_PRINTF(2) static void problem(findings *found, const char *format, ...) {
    va_list values;
    va_start(values, format);
    fputs("problem  ", stdout);
    vprintf(format, values);
    putchar('\n');
    va_end(values);
    found->problems++;
}

typedef void trial_fn(findings *found, const char *subject);

static void try_apart(findings *found, trial_fn *trial, const char *subject, const char *doing) {
    int status = 0;
    found->trial_ended = false;
    const pid_t child = fork();
    if (child == 0) {
        alarm((unsigned)found->options.trial_timeout);
        trial(found, subject);
        found->trial_ended = true;
        exit(EXIT_SUCCESS);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        problem(found, "cannot start a process for %s%s", doing, subject);
    else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        problem(found, "a driver hangs while %s%s. Look for its messages in dmesg", doing, subject);
    else if (!found->trial_ended)
        problem(found,
                "a driver crashes (%s) while %s%s. Install it again, or remove its file "
                "from " SYSTEM_VENDORS,
                WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exits", doing, subject);
}

static void try_vendor_file(findings *found, const char *path) {
    rd_text contents = {0};
    rd_error err;
    char library[PATH_MAX];
    const rd_status st = rd_file_read(path, sizeof library, &contents, &err);
    const char *text = rd_text_string(&contents);
    snprintf(library, sizeof library, "%.*s", (int)strcspn(text, "\r\n"), text);
    rd_text_free(&contents);
    void *driver = st == RD_OK && *library ? dlopen(library, RTLD_LAZY) : NULL;
    if (st != RD_OK)
        problem(found, "%s", err.detail);
    else if (!driver)
        problem(found,
                "%s names a driver that cannot be loaded (%s). Install that driver again, "
                "or remove the file",
                path, *library ? dlerror() : "the file is empty");
    else if (!dlsym(driver, "clGetExtensionFunctionAddress"))
        problem(found, "%s names %s, which is no OpenCL driver. Remove the file", path, library);
    else
        printf("ok       %s: %s loads\n", path, library);
}

static void check_vendor_files(findings *found) {
    const char *chosen = getenv("OCL_ICD_VENDORS");
    const char *folder = chosen && *chosen ? chosen : SYSTEM_VENDORS;
    char pattern[PATH_MAX];
    glob_t files;
    if (folder == chosen)
        printf("note     OCL_ICD_VENDORS limits the drivers to those in %s\n", folder);
    snprintf(pattern, sizeof pattern, "%s/*.icd", folder);
    if (glob(pattern, 0, NULL, &files) != 0) {
        printf("note     no driver is registered as %s\n", pattern);
        return;
    }
    for (size_t i = 0; i < files.gl_pathc; i++)
        try_apart(found, try_vendor_file, files.gl_pathv[i], "loading ");
    globfree(&files);
}

/* Only a note: a machine may well have a GPU that is not meant for computing. */
static void check_device_files(void) {
    glob_t files;
    if (glob("/dev/{nvidiactl,nvidia[0-9]*,nvidia-uvm,kfd,dri/renderD*}", GLOB_BRACE, NULL,
             &files) != 0)
        return;
    for (size_t i = 0; i < files.gl_pathc; i++)
        if (access(files.gl_pathv[i], R_OK | W_OK) != 0)
            printf("note     this user may not open %s; to use that GPU, join the file's group\n",
                   files.gl_pathv[i]);
    globfree(&files);
}

static void try_listing(findings *found, const char *subject) {
    (void)subject;
    rd_error err;
    rd_runtime *runtime = NULL;
    if (rd_runtime_open(&(rd_runtime_options){.cache_dir = NO_CACHE}, &runtime, &err)) {
        problem(found, "%s", err.detail);
        return;
    }
    while (rd_runtime_found(runtime, found->devices))
        found->devices++;
    const rd_device_info *chosen = rd_device_get_info(rd_runtime_device(runtime, 0));
    printf("ok       radond will use device %d, a %s, with the driver %s %s\n", chosen->index,
           chosen->is_gpu ? "GPU" : "CPU", chosen->platform, chosen->driver);
    if (rd_runtime_notice(runtime))
        problem(found, "%s", rd_runtime_notice(runtime));
    rd_runtime_close(runtime);
}

/* Seen from the side, a square of ones is as deep as it is wide. */
static void try_computing(findings *found, const char *number) {
    enum { SIDE = 16 };
    float square[SIDE * SIDE];
    float view[SIDE] = {0};
    char parameters[64];
    radond_device *device = NULL;
    radond_scan *scan = NULL;
    for (size_t i = 0; i < RD_COUNT(square); i++)
        square[i] = 1;
    snprintf(parameters, sizeof parameters, "size=%d bins=%d angles=[0]", SIDE, SIDE);
    if (radond_device_open((int)strtol(number, NULL, 10), NO_CACHE, &device) ||
        radond_scan_new(device, parameters, &scan) ||
        radond_forward(scan, square, sizeof square, view, sizeof view))
        problem(found, "device %s cannot compute: %s", number, radond_error());
    else if (!(fabsf(view[SIDE / 2] - SIDE) < 0.01F))
        problem(found, "device %s gives %g where %d is right. Try another version of its driver",
                number, view[SIDE / 2], SIDE);
    else
        printf("ok       device %s, %s, builds a kernel and computes rightly\n", number,
               radond_device_name(device));
    radond_scan_free(scan);
    radond_device_close(device);
}

static void note_comparison(void *context, const char *name, const rd_verdict *verdict) {
    findings *found = context;
    alarm((unsigned)found->options.trial_timeout);
    found->comparisons++;
    if (*verdict->fault)
        problem(found, "the kernel for %s fails: %s", name, verdict->fault);
}

static rd_status compare_kernels(findings *found, rd_device *device, rd_error *err) {
    rd_status st = RD_OK;
    const rd_trial_log log = {note_comparison, found};
    rd_queue *queue = NULL;
    RD_CHECK(rd_queue_open(device, &queue, err));
    RD_TRY(rd_fft_try_all(queue, &log, err));
    RD_TRY(rd_variant_try_all(queue, RD_FLOAT32, &log, err));
done:
    rd_queue_close(queue);
    return st;
}

static void try_comparing(findings *found, const char *number) {
    const int problems_before = found->problems;
    rd_runtime *runtime = NULL;
    rd_error err;
    found->comparisons = 0;
    if (rd_runtime_open(&(rd_runtime_options){found->options.cache_dir, .devices = number},
                        &runtime, &err) ||
        compare_kernels(found, rd_runtime_device(runtime, 0), &err))
        problem(found, "device %s cannot compare its kernels: %s", number, err.detail);
    else if (found->problems > problems_before)
        printf("note     on device %s, radond uses slower kernels in place of those. Another "
               "version of its driver may run them\n",
               number);
    else
        printf("ok       on device %s, the fast kernels pass all %zu comparisons\n", number,
               found->comparisons);
    rd_runtime_close(runtime);
}

int rd_doctor_main(const rd_settings *settings) {
    rd_error err;
    options o;
    if (rd_params_read(&group, settings, &o, &err))
        return rd_terminal_fail(&err);
    findings *found =
        mmap(NULL, sizeof *found, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (found == MAP_FAILED) {
        rd_error_set_errno(&err, "cannot share memory with the trials");
        return rd_terminal_fail(&err);
    }
    found->options = o;
    setvbuf(stdout, NULL, _IOLBF, 0); /* or each child would repeat what is buffered */
    check_vendor_files(found);
    check_device_files();
    try_apart(found, try_listing, "", "listing the devices");
    for (size_t i = 0; i < found->devices; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i);
        const int problems_before = found->problems;
        try_apart(found, try_computing, number, "computing on device ");
        if (o.compare && found->problems == problems_before)
            try_apart(found, try_comparing, number, "comparing the kernels on device ");
    }
    const bool healthy = found->problems == 0;
    munmap(found, sizeof *found);
    return healthy ? EXIT_SUCCESS : EXIT_FAILURE;
}
