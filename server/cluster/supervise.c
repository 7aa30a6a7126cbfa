#include "server/cluster/supervise.h"

#include "operators/base/clock.h"
#include "operators/base/file.h"
#include "server/cluster/shard.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define SURVEY_SECONDS 0.5
/* For which Slurm may fail to answer, as while its controller restarts, once it has the job. */
#define PATIENCE_SECONDS 900.0
/* Of the progress; the rest is the join's. */
#define SHARDS_SHARE 0.95

enum { NAP_MICROSECONDS = 50000, LARGEST_LOG = 1 << 20 };

typedef struct {
    const rd_slurm *slurm;
    const rd_shard_plan *plan;
    const rd_supervision *options;
    rd_shard_state states[RD_MOST_SHARDS];
    int submissions[RD_MOST_SHARDS];
    bool all_done, started, stopping;
    bool accepted; /* by Slurm */
    double asked_at, answered_at;
} supervisor;

static rd_status survey(supervisor *s, rd_error *err) {
    const rd_monitor *monitor = s->options->join.monitor;
    RD_CHECK(rd_shards_survey(s->plan, s->states, err));
    double fractions = 0;
    bool started = false;
    s->all_done = true;
    for (size_t i = 0; i < s->plan->shards; i++) {
        fractions += s->states[i].fraction;
        started = started || s->states[i].started;
        s->all_done = s->all_done && s->states[i].done;
    }
    if (started && !s->started && s->options->started)
        s->options->started(monitor->context);
    s->started = s->started || started;
    return rd_monitor_step(monitor, SHARDS_SHARE * fractions / (double)s->plan->shards, err);
}

static rd_status give_up(const supervisor *s, size_t shard, rd_error *err) {
    rd_text log = {0};
    rd_file_read(rd_shard_path(s->plan, shard, RD_SHARD_LOG).text, LARGEST_LOG, &log, err);
    while (log.size && log.data[log.size - 1] == '\n')
        log.data[--log.size] = '\0';
    const char *ending = rd_text_string(&log) + log.size - RD_MIN(log.size, (size_t)1000);
    const rd_status st =
        rd_fail(err, RD_EINTERNAL, NULL, "shard %zu of %zu failed %d times (--slurm-attempts): %s",
                shard, s->plan->shards, s->submissions[shard],
                *ending ? ending
                        : "it left no message, so it was killed, or its node does not see the "
                          "shards' folder");
    rd_text_free(&log);
    return st;
}

static void announce_hold(const supervisor *s, const char *reason) {
    const rd_monitor *monitor = s->options->join.monitor;
    char text[512];
    snprintf(text, sizeof text,
             "Slurm holds the job array (%s); `scontrol release jobname=radond-%s` lets it run",
             reason, s->plan->id);
    if (monitor && monitor->notice)
        monitor->notice(monitor->context, text);
}

static rd_status submit_missing(supervisor *s, rd_error *err) {
    const rd_monitor *monitor = s->options->join.monitor;
    bool queued[RD_MOST_SHARDS];
    bool missing[RD_MOST_SHARDS];
    bool any_missing = false;
    rd_label hold = {""};
    RD_CHECK(rd_slurm_list(s->slurm, s->plan, monitor, queued, &hold, err));
    if (*hold.text)
        announce_hold(s, hold.text);
    RD_CHECK(survey(s, err)); /* afterwards, for a shard may have left the queue by succeeding */
    for (size_t i = 0; i < s->plan->shards; i++) {
        missing[i] = !queued[i] && !s->states[i].done;
        any_missing = any_missing || missing[i];
        if (missing[i] && s->submissions[i] >= s->slurm->options.slurm_attempts)
            return give_up(s, i, err);
    }
    if (any_missing)
        RD_CHECK(rd_slurm_submit(s->slurm, s->plan, missing, monitor, err));
    for (size_t i = 0; i < s->plan->shards; i++)
        s->submissions[i] += missing[i];
    s->accepted = true;
    s->answered_at = rd_now();
    return RD_OK;
}

static rd_status consult_slurm(supervisor *s, rd_error *err) {
    const rd_status st = submit_missing(s, err);
    s->asked_at = rd_now();
    const bool patient = s->accepted && rd_now() - s->answered_at < PATIENCE_SECONDS;
    return st == RD_EBUSY && patient ? RD_OK : st;
}

static rd_status pause_a_while(supervisor *s, rd_error *err) {
    const rd_monitor *monitor = s->options->join.monitor;
    const double until = rd_now() + SURVEY_SECONDS;
    while (rd_now() < until && rd_monitor_directive(monitor) != RD_CANCEL)
        usleep(NAP_MICROSECONDS);
    if (s->stopping || rd_monitor_directive(monitor) != RD_STOP_AND_KEEP)
        return RD_OK;
    s->stopping = true;
    return rd_shards_stop(s->plan, err);
}

static rd_status await_shards(supervisor *s, rd_error *err) {
    RD_CHECK(survey(s, err));
    for (bool first = true; !s->all_done; first = false) {
        if (first || rd_now() - s->asked_at >= s->slurm->options.slurm_poll)
            RD_CHECK(consult_slurm(s, err));
        RD_CHECK(pause_a_while(s, err));
        RD_CHECK(survey(s, err));
    }
    return RD_OK;
}

static rd_directive join_directive(void *context) {
    return rd_monitor_directive(context);
}

static void join_progress(void *context, double fraction) {
    rd_error ignored;
    rd_monitor_step(context, SHARDS_SHARE + (1 - SHARDS_SHARE) * fraction, &ignored);
}

rd_status rd_supervise(const rd_slurm *slurm, const rd_shard_plan *plan,
                       const rd_supervision *options, rd_result *result, rd_error *err) {
    supervisor s = {slurm, plan, options, .accepted = options->resumed, .answered_at = rd_now()};
    const rd_status st = await_shards(&s, err);
    const bool goes_on = st == RD_ECANCELLED && options->interrupted && *options->interrupted;
    rd_error ignored; /* a shard that is missed ends when its plan is removed, or does no harm */
    if (st != RD_OK && !goes_on)
        rd_slurm_cancel(slurm, plan, &ignored);
    RD_CHECK(st);
    const rd_monitor monitor = {(void *)options->join.monitor, join_directive,
                                .progress = join_progress};
    rd_join_options join = options->join;
    join.monitor = &monitor;
    return rd_join(plan, &join, result, err);
}
