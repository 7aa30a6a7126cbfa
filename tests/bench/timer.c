#include "tests/bench/timer.h"

#include <stdio.h>

static rd_status run(int count, char **words, timer_work *work, rd_error *err) {
    rd_status st = RD_OK;
    rd_settings settings = {0};
    rd_geometry *geometry = NULL;
    rd_runtime *runtime = NULL;
    rd_queue *queue = NULL;
    const rd_runtime_options where = {.cache_dir = getenv("RADOND_CACHE_DIR"),
                                      .devices = getenv("RADOND_DEVICE")};
    for (int i = 0; i < count; i++)
        RD_TRY(rd_settings_parse(&settings, words[i], err));
    RD_TRY(rd_geometry_new(&settings, &(rd_extents){0}, NULL, &geometry, err));
    rd_runtime_own_process();
    RD_TRY(rd_runtime_open(&where, &runtime, err));
    RD_TRY(rd_queue_open(rd_runtime_device(runtime, 0), &queue, err));
    RD_TRY(work(queue, geometry, &settings, err));
done:
    rd_queue_close(queue);
    rd_runtime_close(runtime);
    rd_geometry_free(geometry);
    rd_settings_free(&settings);
    return st;
}

int timer_main(const char *name, int argc, char **argv, timer_work *work) {
    rd_error err = {0};
    if (run(argc - 1, argv + 1, work, &err) == RD_OK)
        return EXIT_SUCCESS;
    fprintf(stderr, "%s: %s\n", name, err.detail);
    return EXIT_FAILURE;
}
