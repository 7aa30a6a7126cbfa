/* Starts the child, watches it, and believes nothing that it says. */
#include "server/sandbox/sandbox.h"

#include "operators/base/clock.h"
#include "operators/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define WATCH_MICROSECONDS 5000
#define MAX_OUTPUT_BYTES ((size_t)64 << 10)
#define MAX_VARIABLES 64

/* What decides which devices there are; the rest may hold secrets. */
static const char *const inherited[] = {"LD_LIBRARY_PATH=",        "OCL_ICD_",
                                        "POCL_DEVICES=",           "POCL_MEMORY_LIMIT=",
                                        "POCL_MAX_PTHREAD_COUNT=", "CUDA_VISIBLE_DEVICES=",
                                        "CUDA_DEVICE_ORDER=",      "ROCR_VISIBLE_DEVICES=",
                                        "RADOND_AS_GPU=",          "ASAN_OPTIONS="};

typedef struct {
    int fd[RD_SANDBOX_END]; /* by the child's numbers; its stdout is its stderr too */
    char *folder, *tmpdir;
    pid_t pid;
} child;

rd_status rd_sandbox_read(int fd, size_t max_bytes, rd_text *text, rd_error *err) {
    struct stat status;
    if (fstat(fd, &status) != 0)
        return rd_fail_errno(err, "cannot read from the sandbox");
    const size_t size = RD_MIN((size_t)status.st_size, max_bytes);
    if (!rd_text_reserve(text, size))
        return rd_fail_memory(err);
    RD_CHECK(rd_file_pread(fd, text->data, size, 0, err));
    text->data[text->size = size] = '\0';
    return RD_OK;
}

rd_status rd_sandbox_read_json(int fd, cJSON **json, rd_error *err) {
    rd_text text = {0};
    rd_status st = rd_sandbox_read(fd, RD_SANDBOX_MAX_JSON_BYTES, &text, err);
    if (st == RD_OK)
        st = rd_json_parse(text.data, text.size, 0, json, err);
    rd_text_free(&text);
    return st;
}

rd_status rd_sandbox_write_json(int fd, const cJSON *json, rd_error *err) {
    rd_text text = {0};
    rd_json_print(&text, json);
    rd_status st = rd_text_check(&text, err);
    if (st == RD_OK)
        st = rd_file_pwrite(fd, text.data, text.size, 0, err);
    rd_text_free(&text);
    return st;
}

/* Above the child's numbers, so that moving one into place cannot overwrite another. */
static rd_status keep_aside(int fd, int *copy, rd_error *err) {
    if (fd < 0 || (*copy = fcntl(fd, F_DUPFD_CLOEXEC, RD_SANDBOX_END)) < 0)
        return rd_fail_errno(err, "cannot make the sandbox's files");
    return RD_OK;
}

static rd_status new_file(int *fd, rd_error *err) {
    const int fresh = memfd_create("radond-sandbox", MFD_CLOEXEC);
    const rd_status st = keep_aside(fresh, fd, err);
    if (fresh >= 0)
        close(fresh);
    return st;
}

static rd_status prepare(child *c, int data, rd_error *err) {
    char unique[17];
    if (!rd_runtime_scratch_dir())
        return rd_fail(err, RD_ENOSPACE, NULL, "the sandbox needs a writable TMPDIR");
    RD_CHECK(rd_random_hex(unique, sizeof unique, err));
    RD_CHECK(rd_string_printf(&c->folder, err, "%s/sandbox-%s", rd_runtime_scratch_dir(), unique));
    RD_CHECK(rd_string_printf(&c->tmpdir, err, "TMPDIR=%s", c->folder));
    RD_CHECK(rd_folder_make(c->folder, err));
    RD_CHECK(new_file(&c->fd[STDIN_FILENO], err));
    RD_CHECK(new_file(&c->fd[STDOUT_FILENO], err));
    RD_CHECK(keep_aside(c->fd[STDOUT_FILENO], &c->fd[STDERR_FILENO], err));
    RD_CHECK(new_file(&c->fd[RD_SANDBOX_JOB], err));
    RD_CHECK(new_file(&c->fd[RD_SANDBOX_ANSWER], err));
    return keep_aside(data, &c->fd[RD_SANDBOX_DATA], err);
}

static rd_status write_job(const child *c, const rd_upload_options *options,
                           const rd_device *device, const cJSON *request, rd_error *err) {
    cJSON *job = cJSON_CreateObject();
    cJSON_AddItemReferenceToObject(job, "request", (cJSON *)request);
    cJSON_AddNumberToObject(job, "device", rd_device_get_info(device)->index);
    cJSON_AddNumberToObject(job, "seconds", options->kernel_time_limit);
    cJSON_AddNumberToObject(job, "memory", (double)options->kernel_memory_limit);
    const rd_status st = rd_sandbox_write_json(c->fd[RD_SANDBOX_JOB], job, err);
    cJSON_Delete(job);
    return st;
}

static void list_variables(const child *c, char *variables[MAX_VARIABLES]) {
    size_t count = 0;
    variables[count++] = c->tmpdir;
    for (char **variable = environ; *variable; variable++)
        for (size_t i = 0; i < RD_COUNT(inherited) && count + 1 < MAX_VARIABLES; i++)
            if (strncmp(*variable, inherited[i], strlen(inherited[i])) == 0)
                variables[count++] = *variable;
    variables[count] = NULL;
}

static rd_status start(child *c, rd_error *err) {
    char *const words[] = {"radond", RD_SANDBOX_COMMAND, NULL};
    char *variables[MAX_VARIABLES];
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    list_variables(c, variables);
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < RD_SANDBOX_END; i++)
        posix_spawn_file_actions_adddup2(&actions, c->fd[i], i);
    posix_spawn_file_actions_addclosefrom_np(&actions, RD_SANDBOX_END);
    posix_spawn_file_actions_addchdir_np(&actions, c->folder);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    const int code =
        posix_spawn(&c->pid, "/proc/self/exe", &actions, &attributes, words, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    errno = code;
    return code == 0 ? RD_OK : rd_fail_errno(err, "cannot start the sandbox");
}

static size_t resident_bytes(pid_t pid) {
    char path[64];
    char text[128] = "";
    snprintf(path, sizeof path, "/proc/%d/statm", (int)pid);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const bool got = read(fd, text, sizeof text - 1) > 0;
    close(fd);
    return got ? strtoull(text + strcspn(text, " "), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) : 0;
}

/* Leaves the child unreaped, so that its number cannot pass to another process before the kill. */
static rd_status watch(pid_t pid, const rd_upload_options *options, rd_error *err) {
    const double deadline = rd_now() + options->kernel_time_limit;
    for (;; usleep(WATCH_MICROSECONDS)) {
        siginfo_t ended = {0};
        if (waitid(P_PID, (id_t)pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid)
            return RD_OK;
        if (rd_now() > deadline)
            return rd_fail(err, RD_EINVALID, NULL,
                           "the kernel was stopped at the time limit of %g s, which includes "
                           "building it; look for an endless loop, or raise --kernel-time-limit",
                           options->kernel_time_limit);
        if (resident_bytes(pid) > options->kernel_memory_limit)
            return rd_fail(err, RD_ETOOBIG, NULL,
                           "the kernel was stopped at the memory limit of %s; use smaller arrays, "
                           "or raise --kernel-memory-limit",
                           rd_bytes_text((double)options->kernel_memory_limit).text);
    }
}

static rd_status relay_error(const cJSON *error, rd_error *err) {
    const char *detail = "the sandbox failed";
    const char *parameter = NULL;
    size_t status = RD_EINVALID;
    RD_CHECK(rd_member_text(error, "detail", &detail, err));
    RD_CHECK(rd_member_text(error, "parameter", &parameter, err));
    RD_CHECK(rd_member_sizes(error, "status", 0, &status, 1, err));
    return rd_fail(err, status == RD_ETOOBIG ? RD_ETOOBIG : RD_EINVALID, parameter, "%s", detail);
}

static rd_status collect(const child *c, int ending, cJSON **answer, rd_error *err) {
    rd_status st = RD_OK;
    rd_text output = {0};
    cJSON *json = NULL;
    RD_TRY(rd_sandbox_read(c->fd[STDOUT_FILENO], MAX_OUTPUT_BYTES, &output, err));
    if (ending != 0 || rd_sandbox_read_json(c->fd[RD_SANDBOX_ANSWER], &json, err) != RD_OK ||
        !cJSON_IsObject(json))
        RD_TRY(rd_fail(err, RD_EINVALID, NULL,
                       "the kernel crashed (%s); check its indices and the size of its private "
                       "arrays\n%.2000s",
                       WIFSIGNALED(ending) ? strsignal(WTERMSIG(ending)) : "it gave no answer",
                       output.data));
    if (rd_json_get(json, "error"))
        RD_TRY(relay_error(rd_json_get(json, "error"), err));
    RD_TRY(rd_json_set(json, "printed", cJSON_CreateString(output.data), err));
    *answer = json;
    json = NULL;
done:
    cJSON_Delete(json);
    rd_text_free(&output);
    return st;
}

rd_status rd_sandbox_run(const rd_upload_options *options, const rd_device *device,
                         const cJSON *request, int data, cJSON **answer, rd_error *err) {
    rd_status st = RD_OK;
    child c = {0};
    int ending = 0;
    RD_TRY(prepare(&c, data, err));
    RD_TRY(write_job(&c, options, device, request, err));
    RD_TRY(start(&c, err));
    st = watch(c.pid, options, err);
    kill(-c.pid, SIGKILL);
    while (waitpid(c.pid, &ending, 0) < 0 && errno == EINTR)
        continue;
    RD_TRY(st);
    RD_TRY(collect(&c, ending, answer, err));
done:
    for (int i = 0; i < RD_SANDBOX_END; i++)
        if (c.fd[i] >= RD_SANDBOX_END)
            close(c.fd[i]);
    if (c.folder)
        rd_path_remove(c.folder);
    free(c.folder);
    free(c.tmpdir);
    return st;
}
