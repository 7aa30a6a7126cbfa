#include "server/cli/serve.h"

#include "operators/base/clock.h"
#include "server/cluster/executor.h"
#include "server/cluster/slurm.h"
#include "server/http/server.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#define TICK_SECONDS 0.25
#define DRAIN_TICK_SECONDS 0.01
/* For cancelled requests to tell their clients so. */
#define FAREWELL_SECONDS 2.0

typedef struct {
    const char *data_dir;
    size_t disk_quota, max_resident, capture_memory;
    double retention, checkpoint_delay, drain_timeout;
    int workers, max_queue, max_attempts;
} service_options;

static const rd_param params[] = {
    {RD_TEXT(service_options, data_dir), .automatic = "~/.local/share/radond/1, or the next free",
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
    {RD_DOUBLE(service_options, checkpoint_delay), .fallback = "0", RD_RANGE(0, 1e6), .unit = "s",
     .help = "How long a named result may be on the device alone before it is saved"},
    {RD_BYTES(service_options, capture_memory), .fallback = "1G",
     .help = "Memory for the latest captures and traces; the oldest make way"},
    {RD_DOUBLE(service_options, drain_timeout), .fallback = "20", RD_RANGE(0, 1e6), .unit = "s",
     .help = "How long work in hand may go on after SIGTERM"},
    {0}};

static const rd_param_group service_params = {"jobs and storage", params, sizeof(service_options)};

const rd_param_group *const rd_serve_groups[] = {&rd_server_params,
                                                 &service_params,
                                                 &rd_task_params,
                                                 &rd_upload_params,
                                                 &rd_slurm_params,
                                                 &rd_slurm_executor_params,
                                                 NULL};

typedef struct {
    service_options options;
    rd_settings settings; /* the user's, and the scratch folder */
    rd_task_env env;
    bool has_env;
    rd_backend backend;
    rd_executor *executor; /* or NULL */
    rd_server *server;
} service;

static rd_status open_storage(service *s, rd_error *err) {
    const bool capped = rd_settings_get(&s->settings, "max_memory");
    RD_CHECK(
        rd_directory_open(s->options.data_dir, s->options.disk_quota, &s->backend.directory, err));
    if (!rd_settings_get(&s->settings, "scratch_dir"))
        RD_CHECK(rd_settings_set(&s->settings, "scratch_dir", s->backend.directory->scratch, err));
    rd_runtime_expect_long_work();
    RD_CHECK(rd_task_env_open(&s->settings, &s->env, err));
    s->has_env = true;
    s->backend.env = &s->env;
    rd_store_options store = {s->options.max_resident, s->options.checkpoint_delay};
    if (!store.max_resident && capped)
        store.max_resident = s->env.options.max_memory / 4;
    RD_CHECK(rd_store_open(s->backend.directory, &store, &s->env.store, err));
    rd_runtime_set_reclaimer(s->env.runtime, rd_store_reclaim, s->env.store);
    return RD_OK;
}

static rd_status open_workers(service *s, rd_error *err) {
    const service_options *options = &s->options;
    const rd_runner_options runner = {.memory = s->env.options.max_memory,
                                      .workers = options->workers == RD_UNSET
                                                     ? rd_runtime_device_count(s->env.runtime)
                                                     : (size_t)options->workers,
                                      .max_queue = (size_t)options->max_queue};
    RD_CHECK(rd_runner_new(&s->env, &runner, &s->backend.runner, err));
    RD_CHECK(rd_records_new(options->capture_memory, &s->backend.records, err));
    RD_CHECK(rd_slurm_executor_new(&s->settings, s->backend.directory, &s->executor, err));
    const rd_jobs_options jobs = {.env = &s->env,
                                  .directory = s->backend.directory,
                                  .runner = s->backend.runner,
                                  .records = s->backend.records,
                                  .executor = s->executor,
                                  .max_queue = (size_t)options->max_queue,
                                  .max_attempts = options->max_attempts,
                                  .retention = 3600 * options->retention};
    return rd_jobs_open(&jobs, &s->backend.jobs, err);
}

static rd_status open_service(service *s, const rd_settings *settings, rd_error *err) {
    rd_server_options network;
    RD_CHECK(rd_params_read(&rd_server_params, settings, &network, err));
    RD_CHECK(rd_params_read(&service_params, settings, &s->options, err));
    RD_CHECK(rd_params_read(&rd_upload_params, settings, &s->backend.kernel_upload, err));
    RD_CHECK(rd_settings_fill(&s->settings, settings, err));
    RD_CHECK(rd_server_open(&network, &s->server, err));
    RD_CHECK(open_storage(s, err));
    RD_CHECK(open_workers(s, err));
    return rd_server_start(s->server, &s->backend, err);
}

static rd_status close_service(service *s, rd_error *err) {
    rd_server_close(s->server);
    rd_jobs_close(s->backend.jobs);
    rd_slurm_executor_free(s->executor);
    const rd_status st = s->env.store ? rd_store_flush(s->env.store, NULL, err) : RD_OK;
    rd_records_free(s->backend.records);
    rd_runner_free(s->backend.runner);
    rd_store_close(s->env.store);
    if (s->has_env)
        rd_task_env_close(&s->env);
    rd_directory_close(s->backend.directory);
    rd_settings_free(&s->settings);
    return st;
}

static void announce(const service *s) {
    const rd_runtime *runtime = s->env.runtime;
    if (rd_runtime_notice(runtime))
        fprintf(stderr, "radond: %s\n", rd_runtime_notice(runtime));
    printf("radond %s on ", PACKAGE_VERSION);
    for (size_t i = 0; i < rd_runtime_device_count(runtime); i++)
        printf("%s%s", i ? " and " : "", rd_device_get_info(rd_runtime_device(runtime, i))->name);
    printf(", listening at %s\n", rd_server_url(s->server));
    printf("Jobs and named arrays are in %s%s\n", s->backend.directory->path,
           s->backend.directory->temporary ? " until the service ends; --data-dir keeps them" : "");
    fflush(stdout);
}

/* Blocked in every thread, the signals never reach the handlers that an OpenCL driver installs:
 * a closed pipe and a file-size limit show as errors, and the rest wait for `told_to_stop`. */
static sigset_t block_signals(void) {
    sigset_t stopping;
    sigemptyset(&stopping);
    sigaddset(&stopping, SIGTERM);
    sigaddset(&stopping, SIGINT);
    sigset_t blocked = stopping;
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
    while (rd_server_drain(s->server, cancel) + rd_jobs_interrupt(s->backend.jobs, cancel) > 0 &&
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
    rd_error err;
    const bool opened = succeeded(open_service(&s, settings, &err), &err);
    if (opened) {
        announce(&s);
        while (!told_to_stop(&stopping, TICK_SECONDS)) {
            rd_server_tick(s.server);
            rd_jobs_expire(s.backend.jobs);
        }
        drain(&s, &stopping, false, s.options.drain_timeout);
        drain(&s, &stopping, true, FAREWELL_SECONDS);
    }
    const bool closed = succeeded(close_service(&s, &err), &err);
    return opened && closed ? EXIT_SUCCESS : EXIT_FAILURE;
}
