#include "server/task/volume.h"

#include "operators/schema/schema.h"

#include <math.h>
#include <string.h>

enum { MOST_TRIAL_CENTERS = 1000 };

typedef struct {
    int method;
    const char *centers, *weights;
} options;

static const rd_param params[] = {
    {RD_CHOICE(options, method, rd_method_names), .fallback = "fbp", .common = true,
     .help = "The reconstruction method"},
    {RD_TEXT(options, centers), .automatic = "no sweep",
     .help = "A:B:STEP gives one slice once for each trial centre from A to B, as a stack"},
    {RD_TEXT(options, weights), .automatic = "all 1",
     .help = "For iterative methods, a weight for each ray (0 leaves it out): a file or a name"},
    {0}};

static const rd_param_group group = {"reconstruction", params, sizeof(options)};

static rd_status parse_sweep(const char *text, rd_numbers *centers, rd_error *err) {
    double parts[3] = {NAN, NAN, 1};
    const char *at = text;
    for (size_t i = 0; i < RD_COUNT(parts) && *at; i++) {
        char *end = NULL;
        const double value = strtod(at, &end);
        parts[i] = end == at ? NAN : value;
        at = end + (*end == ':');
    }
    const double count = floor((parts[1] - parts[0]) / parts[2] + 1e-9) + 1;
    if (*at || !(parts[2] > 0 && count >= 1 && count <= MOST_TRIAL_CENTERS) ||
        !(fabs(parts[0]) + fabs(parts[1]) + parts[2] < 1e9))
        return rd_fail(
            err, RD_EINVALID, "centers",
            "centers must be A:B or A:B:STEP, rising, with at most %d steps, not '%.40s'",
            MOST_TRIAL_CENTERS, text);
    RD_CHECK(RD_ALLOC(centers->values, count, err));
    for (; centers->count < (size_t)count; centers->count++)
        centers->values[centers->count] = parts[0] + parts[2] * (double)centers->count;
    return RD_OK;
}

static void warn_of_unused(const rd_task *task, const rd_method *method) {
    for (size_t i = 0; i < task->settings.count; i++) {
        const char *name = task->settings.items[i].name;
        if (!rd_groups_find(task->operation->groups, name) && !rd_groups_find(method->groups, name))
            rd_report_warn(task->report, "%s means nothing to method=%s, and was ignored", name,
                           method->name);
    }
    if (!method->iterative && (task->inputs[RD_IN_WEIGHTS] || task->inputs[RD_IN_START]))
        rd_report_warn(task->report, "method=%s takes no weights or starting image", method->name);
}

static rd_status check_method(const rd_task *task, const rd_method *method, rd_error *err) {
    const char *iterations = rd_settings_get(&task->settings, "iterations");
    const int limit = task->env->options.max_iterations;
    if (iterations && strtod(iterations, NULL) > limit)
        return rd_fail(err, RD_ETOOBIG, "iterations",
                       "iterations=%.20s is past the limit of %d (--max-iterations)", iterations,
                       limit);
    for (const rd_param_group *const *each = method->groups; *each; each++)
        RD_CHECK(rd_params_check(*each, &task->settings, err));
    warn_of_unused(task, method);
    return RD_OK;
}

static rd_status check(rd_task *task, rd_error *err) {
    options o;
    RD_CHECK(rd_params_read(&group, &task->settings, &o, err));
    const rd_method *method = rd_methods[o.method];
    RD_CHECK(check_method(task, method, err));
    rd_answer_record(task, &group);
    rd_report_text(task->report, "method", method->name);
    rd_numbers centers = {0};
    if (o.centers)
        RD_CHECK(parse_sweep(o.centers, &centers, err));
    return rd_volume_check(task, method, centers, err);
}

const rd_operation rd_operation_reconstruct = {
    .name = "reconstruct",
    .summary = "Reconstruct a slice or a volume from a sinogram or a raw scan",
    .takes_data = true,
    .gives_array = true,
    .takes_method = true,
    .groups = {&group, &rd_geometry_params, &rd_layout_params, &rd_prepare_params,
               &rd_raw_input_params, &rd_operator_params, RD_ARRAY_TO_ARRAY_GROUPS},
    .check = check,
    .run = rd_volume_run,
    .release = rd_volume_release};
