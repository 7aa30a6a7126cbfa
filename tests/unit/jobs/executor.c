#include "operators/base/file.h"
#include "operators/operations/operation.h"
#include "server/jobs/jobs.h"
#include "tests/support/fixtures.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    rd_engine engine;
    rd_jobs_options options;
    rd_jobs *jobs;
} site;

static bool accepts_all(const rd_executor *executor, const rd_estimate *estimate) {
    (void)executor, (void)estimate;
    return true;
}

/* In its first life it waits to be interrupted; resumed, it answers with the job's id. */
static rd_status run_elsewhere(rd_executor *executor, const rd_execution *job, rd_result *result,
                               rd_error *err) {
    (void)executor;
    job->started(job->monitor->context);
    while (!job->resumed) {
        RD_CHECK(rd_monitor_step(job->monitor, 0.5, err));
        usleep(1000);
    }
    result->media_type = "text/plain";
    result->extension = "txt";
    return rd_file_write(job->result_path, job->id, strlen(job->id), true, err);
}

static void close_site(void *context) {
    site *s = context;
    rd_jobs_close(s->jobs);
    rd_runner_free(s->options.runner);
    rd_store_close(s->options.store);
    rd_engine_close(&s->engine);
    rd_directory_close(s->options.directory);
}

static void start_jobs(site *s) {
    OK(rd_runner_new(s->engine.runtime,
                     &(rd_runner_options){.memory = s->engine.options.max_memory, .workers = 1},
                     &s->options.runner, ERR));
    OK(rd_jobs_open(&s->options, &s->jobs, ERR));
}

static rd_job *submit_phantom(site *s) {
    rd_request *request = NULL;
    OK(rd_request_new(rd_operation_find("phantom"), &request, ERR));
    rd_job *job = NULL;
    bool repeated = false;
    OK(rd_jobs_submit(s->jobs, request, NULL, &job, &repeated, ERR));
    return job;
}

TEST(jobs, an_executor_gets_back_what_was_interrupted_but_not_what_was_cancelled) {
    static rd_executor elsewhere = {accepts_all, run_elsewhere};
    const char *folder = test_folder();
    const rd_settings *settings = test_settings("scratch_dir=%s", folder);
    site *s = test_defer(test_alloc(1, sizeof *s), close_site);
    s->options = (rd_jobs_options){
        .engine = &s->engine, .executor = &elsewhere, .max_queue = 9, .max_attempts = 9};
    OK(rd_engine_open(settings, NULL, &s->engine, ERR));
    OK(rd_directory_open(folder, 0, &s->options.directory, ERR));
    OK(rd_store_open(s->options.directory, &(rd_store_options){0}, &s->options.store, ERR));
    start_jobs(s);

    rd_job *job = submit_phantom(s);
    OK(rd_job_cancel(job, ERR));
    rd_job_release(job);
    job = submit_phantom(s);
    char *id = test_defer(strdup(rd_job_id(job)), free);
    rd_job_release(job);
    rd_jobs_close(s->jobs);
    s->jobs = NULL;
    rd_runner_free(s->options.runner);

    start_jobs(s);
    OK(rd_jobs_find(s->jobs, id, &job, ERR));
    REQUIRE(rd_job_wait(job, 30));
    rd_job_result result;
    rd_text answer = {0};
    OK(rd_job_get_result(job, &result, ERR));
    OK(rd_file_read(result.path, 100, &answer, ERR));
    EXPECT(strcmp(rd_text_string(&answer), id) == 0);
    rd_text_free(&answer);
    rd_job_release(job);
    size_t counts[RD_JOB_STATE_COUNT];
    rd_jobs_count(s->jobs, counts);
    EXPECT(counts[RD_JOB_DONE] == 1 && counts[RD_JOB_CANCELLED] == 1);
}
