#include "server/sandbox/hdf5_trial.h"

#include "operators/base/file.h"
#include "operators/io/formats/hdf5/h5_file.h"
#include "operators/io/input/open.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SECONDS = 10, NOT_STARTED = 126 };
enum argument { COMMAND = 1, PATH, ROOT, DATASET, MAX_BYTES, MAX_MEMORY, ARGUMENT_COUNT };
static const char command[] = "--try-hdf5-file";

static const char *unless_empty(const char *text) {
    return *text ? text : NULL;
}

/* All of a small array. Opening a large one has already walked its index. */
static void try_samples(rd_frames *frames) {
    if (!frames)
        return;
    rd_box box = rd_box_whole(&frames->space);
    void *samples = NULL;
    rd_error ignored;
    if (rd_space_bytes(&frames->space) > RD_SMALL_BYTES)
        box.count[0] = box.count[1] = box.count[2] = 1;
    rd_frames_fetch(frames, &box, &samples, &ignored);
    free(samples);
}

/* A file without a path comes on standard input. */
static void run_trial(char **argv) {
    setrlimit(RLIMIT_CPU, &(struct rlimit){SECONDS, SECONDS});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    const rd_read_options options = {.dataset = unless_empty(argv[DATASET]),
                                     .max_bytes = strtoull(argv[MAX_BYTES], NULL, 10),
                                     .max_memory = strtoull(argv[MAX_MEMORY], NULL, 10)};
    rd_source source = {
        .name = "trial", .path = unless_empty(argv[PATH]), .root = unless_empty(argv[ROOT])};
    rd_dataset *dataset = NULL;
    rd_error ignored;
    if (!source.path) {
        source.size = (size_t)lseek(STDIN_FILENO, 0, SEEK_END);
        source.bytes = mmap(NULL, source.size, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0);
    }
    if (source.bytes != MAP_FAILED &&
        rd_dataset_open(&source, 1, &options, NULL, &dataset, &ignored) == RD_OK) {
        try_samples(dataset->data);
        try_samples(dataset->flats);
        try_samples(dataset->darks);
    }
    rd_dataset_close(dataset);
    _exit(EXIT_SUCCESS);
}

static bool start_trial(const rd_reading *reading, int input, pid_t *child) {
    const rd_source *source = reading->source;
    const rd_read_options *options = reading->options;
    char max_bytes[24];
    char max_memory[24];
    snprintf(max_bytes, sizeof max_bytes, "%zu", options->max_bytes);
    snprintf(max_memory, sizeof max_memory, "%zu", options->max_memory);
    const char *argv[ARGUMENT_COUNT + 1] = {"radond",
                                            [COMMAND] = command,
                                            [PATH] = source->path ? source->path : "",
                                            [ROOT] = source->root ? source->root : "",
                                            [DATASET] = options->dataset ? options->dataset : "",
                                            [MAX_BYTES] = max_bytes,
                                            [MAX_MEMORY] = max_memory};
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return false;
    const bool started =
        (input < 0 || posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) == 0) &&
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) == 0 &&
        posix_spawn(child, "/proc/self/exe", &actions, NULL, (char **)argv, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return started;
}

/* Where no process can be started, the file is read without a trial. */
static rd_status try_file(const rd_reading *reading, rd_error *err) {
    const rd_source *source = reading->source;
    if (reading->reopened)
        return RD_OK;
    const int input = source->path ? -1 : memfd_create("hdf5", MFD_CLOEXEC);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_FSIZE, &limit);
    pid_t child = 0;
    int status = 0;
    if ((source->path || (input >= 0 && source->size <= limit.rlim_cur &&
                          rd_file_pwrite(input, source->bytes, source->size, 0, err) == RD_OK)) &&
        start_trial(reading, input, &child))
        while (waitpid(child, &status, 0) < 0 && errno == EINTR)
            continue;
    if (input >= 0)
        close(input);
    if (WIFEXITED(status) &&
        (WEXITSTATUS(status) == EXIT_SUCCESS || WEXITSTATUS(status) >= NOT_STARTED))
        return RD_OK;
    if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGINT || WTERMSIG(status) == SIGTERM))
        return rd_fail(err, RD_ECANCELLED, NULL, "opening the file was interrupted");
    return rd_fail(err, RD_ESYNTAX, NULL,
                   "the HDF5 file is damaged, so that the HDF5 library fails on it; copy it again");
}

void rd_hdf5_trial_set_up(int argc, char **argv) {
    if (argc == ARGUMENT_COUNT && strcmp(argv[COMMAND], command) == 0)
        run_trial(argv);
    rd_h5_trial = try_file;
}
