#include "server/cli/serve.h"

#include "operators/base/clock.h"
#include "operators/engine/decoded.h"
#include "server/cluster/executor.h"
#include "server/cluster/slurm.h"
#include "server/http/log.h"
#include "server/http/server.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define TICK_SECONDS 0.25
#define DRAIN_TICK_SECONDS 0.01
/* For cancelled requests to tell their clients so. */
#define FAREWELL_SECONDS 2.0

typedef struct {
    const char *data_dir;
    size_t disk_quota, max_resident, capture_memory;
    double retention, checkpoint_delay, resume_interval, drain_timeout;
    int workers, max_queue, max_attempts;
} service_options;

static const rd_param params[] = {
    {RD_TEXT(service_options, data_dir),
     .automatic = "~/.local/share/radond/1, 2, ...: one for each --port",
     .help = "The folder that keeps jobs and named arrays across restarts"},
    {RD_BYTES(service_options, disk_quota), .automatic = "no quota",
     .help = "The most that jobs and named arrays may take there"},
    {RD_DOUBLE(service_options, retention), .fallback = "168", RD_RANGE(0, 1e6), .unit = "hours",
     .help = "How long a job and its result are kept after it ends; named arrays never expire"},
    {RD_INT(service_options, workers), .automatic = "one for each device", RD_RANGE(1, 1024),
     .help = "Long background jobs that run at a time"},
    {RD_INT(service_options, max_queue), .fallback = "1000", RD_RANGE(1, 1e5),
     .help = "The most jobs, and the most requests, that may wait their turn"},
    {RD_INT(service_options, max_attempts), .fallback = "50", RD_RANGE(1, 1e6),
     .help = "How often a job may be cut off by a restart before it fails"},
    {RD_BYTES(service_options, max_resident), .automatic = "a quarter of the device's memory",
     .help = "The most that named arrays may hold on each device"},
    {RD_DOUBLE(service_options, resume_interval), .fallback = "300", RD_RANGE(0, 1e9), .unit = "s",
     .help =
         "How often a job's iterative method saves its state, to go on from it after a restart"},
    {RD_DOUBLE(service_options, checkpoint_delay), .fallback = "0", RD_RANGE(0, 1e6), .unit = "s",
     .help = "How long a named result may be on the device alone before it is saved"},
    {RD_BYTES(service_options, capture_memory), .fallback = "1G",
     .help = "Memory for the latest captures and traces; the oldest make way"},
    {RD_DOUBLE(service_options, drain_timeout), .fallback = "20", RD_RANGE(0, 1e6), .unit = "s",
     .help = "How long work in hand may go on after SIGTERM, SIGINT or SIGHUP"},
    {0}};

static const rd_param_group service_params = {"jobs and storage", params, sizeof(service_options)};

const rd_param_group *const rd_serve_groups[] = {&rd_server_params,
                                                 &service_params,
                                                 &rd_engine_params,
                                                 &rd_upload_params,
                                                 &rd_slurm_params,
                                                 &rd_slurm_executor_params,
                                                 NULL};

typedef struct {
    service_options options;
    rd_settings settings; /* the user's, and the scratch folder */
    rd_engine engine;
    rd_service parts;
    rd_executor *executor; /* or NULL */
    rd_server *server;
} service;

static rd_status open_storage(service *s, int port, rd_error *err) {
    const bool capped = rd_settings_get(&s->settings, "max_memory");
    const size_t quota = s->options.disk_quota;
    RD_CHECK(s->options.data_dir
                 ? rd_directory_open(s->options.data_dir, quota, &s->parts.directory, err)
                 : rd_directory_open_default(port, quota, &s->parts.directory, err));
    if (!rd_settings_get(&s->settings, "scratch_dir"))
        RD_CHECK(rd_settings_set(&s->settings, "scratch_dir", s->parts.directory->scratch, err));
    rd_runtime_expect_long_work();
    RD_CHECK(rd_engine_open(&s->settings, NULL, &s->engine, err));
    s->engine.remembers = true;
    s->parts.engine = &s->engine;
    rd_store_options store = {s->options.max_resident, s->options.checkpoint_delay};
    if (!store.max_resident && capped)
        store.max_resident = s->engine.options.max_memory / 4;
    RD_CHECK(rd_store_open(s->parts.directory, &store, &s->parts.store, err));
    rd_runtime_set_reclaimer(s->engine.runtime, rd_store_reclaim, s->parts.store);
    return RD_OK;
}

static rd_status open_workers(service *s, bool quiet, rd_error *err) {
    const service_options *options = &s->options;
    const rd_runner_options runner = {.memory = s->engine.options.max_memory,
                                      .workers = options->workers == RD_UNSET
                                                     ? rd_runtime_device_count(s->engine.runtime)
                                                     : (size_t)options->workers,
                                      .max_queue = (size_t)options->max_queue};
    RD_CHECK(rd_runner_new(s->engine.runtime, &runner, &s->parts.runner, err));
    RD_CHECK(rd_records_new(options->capture_memory, &s->parts.records, err));
    RD_CHECK(rd_slurm_executor_new(&s->settings, s->parts.directory, &s->executor, err));
    const rd_jobs_options jobs = {.engine = &s->engine,
                                  .store = s->parts.store,
                                  .directory = s->parts.directory,
                                  .runner = s->parts.runner,
                                  .records = s->parts.records,
                                  .executor = s->executor,
                                  .max_queue = (size_t)options->max_queue,
                                  .max_attempts = options->max_attempts,
                                  .resume_interval = options->resume_interval,
                                  .retention = 3600 * options->retention,
                                  .ended = quiet ? NULL : rd_log_job};
    return rd_jobs_open(&jobs, &s->parts.jobs, err);
}

static rd_status open_service(service *s, const rd_settings *settings, rd_error *err) {
    rd_server_options network;
    RD_CHECK(rd_params_read(&rd_server_params, settings, &network, err));
    RD_CHECK(rd_params_read(&service_params, settings, &s->options, err));
    RD_CHECK(rd_params_read(&rd_upload_params, settings, &s->parts.kernel_upload, err));
    RD_CHECK(rd_settings_fill(&s->settings, settings, err));
    RD_CHECK(rd_server_open(&network, &s->server, err));
    RD_CHECK(open_storage(s, network.port, err));
    RD_CHECK(open_workers(s, network.quiet, err));
    return rd_server_start(s->server, &s->parts, err);
}

static rd_status close_service(service *s, rd_error *err) {
    rd_server_close(s->server);
    rd_jobs_close(s->parts.jobs);
    rd_slurm_executor_free(s->executor);
    const rd_status st = s->parts.store ? rd_store_flush(s->parts.store, NULL, err) : RD_OK;
    rd_records_free(s->parts.records);
    rd_runner_free(s->parts.runner);
    rd_store_close(s->parts.store);
    rd_decoded_forget();
    rd_engine_close(&s->engine);
    rd_directory_close(s->parts.directory);
    rd_settings_free(&s->settings);
    return st;
}

static void announce(const service *s) {
    const rd_runtime *runtime = s->engine.runtime;
    if (rd_runtime_notice(runtime))
        fprintf(stderr, "radond: %s\n", rd_runtime_notice(runtime));
    printf("radond %s on ", PACKAGE_VERSION);
    for (size_t i = 0; i < rd_runtime_device_count(runtime); i++)
        printf("%s%s", i ? " and " : "", rd_device_get_info(rd_runtime_device(runtime, i))->name);
    printf(", listening at %s\n", rd_server_url(s->server));
    printf("Jobs and named arrays are in %s\n", s->parts.directory->path);
    fflush(stdout);
}

/* Blocked in every thread, the signals never reach the handlers that an OpenCL driver installs:
 * a closed pipe and a file-size limit show as errors, and the rest wait for `told_to_stop`. */
static sigset_t block_signals(void) {
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    struct sigaction hang_up;
    /* A signal that is blocked arrives even if it is ignored, as nohup has it. */
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
        sigaddset(&stopping, SIGHUP);
    sigset_t blocked = stopping;
    sigaddset(&blocked, SIGHUP);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    return stopping;
}

static bool told_to_stop(const sigset_t *stopping, double seconds) {
    return sigtimedwait(stopping, NULL, &(struct timespec){0, (long)(1e9 * seconds)}) > 0;
}

/* Ends when all is done, when the time is up, or on a further signal. */
static void drain(service *s, const sigset_t *stopping, bool cancel, double seconds) {
    const double deadline = rd_now() + seconds;
    while (rd_server_drain(s->server, cancel) + rd_jobs_interrupt(s->parts.jobs, cancel) > 0 &&
           rd_now() < deadline && !told_to_stop(stopping, DRAIN_TICK_SECONDS))
        rd_server_tick(s->server);
}

/* Each connection, upload and open input takes a descriptor. */
static void raise_file_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static bool succeeded(rd_status st, const rd_error *err) {
    if (st != RD_OK)
        fprintf(stderr, "radond: %s\n", err->detail);
    return st == RD_OK;
}

int rd_serve_main(const rd_settings *settings) {
    const sigset_t stopping = block_signals();
    raise_file_limit();
    service s = {0};
    umask(S_IRWXG | S_IRWXO); /* what the service creates for itself is private */
    rd_error err;
    const bool opened = succeeded(open_service(&s, settings, &err), &err);
    if (opened) {
        announce(&s);
        while (!told_to_stop(&stopping, TICK_SECONDS)) {
            rd_server_tick(s.server);
            rd_jobs_tick(s.parts.jobs);
        }
        drain(&s, &stopping, false, s.options.drain_timeout);
        drain(&s, &stopping, true, FAREWELL_SECONDS);
    }
    const bool closed = succeeded(close_service(&s, &err), &err);
    return opened && closed ? EXIT_SUCCESS : EXIT_FAILURE;
}
