#include "server/cluster/command.h"

#include "operators/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SPACES " \t\n"
/* A cancel lets a command that is about to succeed end by itself. */
#define GRACE_SECONDS 2.0

enum { POLL_MILLISECONDS = 100 };

static void add_word(rd_words *words, const char *word, size_t size) {
    rd_text_append(&words->words, word, size);
    rd_text_append(&words->words, "", 1);
    words->count++;
}

void rd_words_add(rd_words *words, const char *word) {
    add_word(words, word, strlen(word));
}

void rd_words_add_flag(rd_words *words, const char *flag, const char *value) {
    if (!value)
        return;
    rd_text_printf(&words->words, "--%s=", flag);
    rd_words_add(words, value);
}

void rd_words_add_split(rd_words *words, const char *text) {
    for (; text && *(text += strspn(text, SPACES)); text += strcspn(text, SPACES))
        add_word(words, text, strcspn(text, SPACES));
}

void rd_words_add_all(rd_words *words, const rd_words *more) {
    rd_text_append(&words->words, rd_text_string(&more->words), more->words.size);
    words->words.failed |= more->words.failed;
    words->count += more->count;
}

void rd_words_free(rd_words *words) {
    rd_text_free(&words->words);
    words->count = 0;
}

/* These give NULL when memory runs out. */
static char **list_words(const rd_words *words) {
    char **list = words->words.failed ? NULL : calloc(words->count + 1, sizeof(char *));
    char *word = words->words.data;
    for (size_t i = 0; list && i < words->count; i++, word += strlen(word) + 1)
        list[i] = word;
    return list;
}

static char **list_variables(const char *const *hidden) {
    size_t count = 0;
    while (environ[count])
        count++;
    char **list = calloc(count + 1, sizeof(char *));
    for (size_t i = 0, kept = 0; list && i < count; i++) {
        const char *const *start = hidden;
        while (*start && strncmp(environ[i], *start, strlen(*start)) != 0)
            start++;
        if (!*start)
            list[kept++] = environ[i];
    }
    return list;
}

/* In a session of its own, so that the terminal's interrupt reaches radond alone. */
static int spawn(char **words, char **variables, int output, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &none);
    const int code = posix_spawnp(child, words[0], &actions, &attributes, words, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

/* Until the program closes its end. */
static rd_status listen_to(int from, const char *name, const rd_command_options *options,
                           rd_text *output, rd_error *err) {
    const double start = rd_now();
    for (ssize_t got = -1; got != 0;) {
        char piece[4096];
        const bool ready = poll(&(struct pollfd){from, POLLIN, 0}, 1, POLL_MILLISECONDS) > 0;
        if (ready && (got = read(from, piece, sizeof piece)) > 0)
            rd_text_append(output, piece, (size_t)got);
        if (got != 0 && rd_now() - start > options->timeout)
            return rd_fail(err, RD_EBUSY, NULL, "%s gave no answer in %g s", name,
                           options->timeout);
        if (rd_now() - start > GRACE_SECONDS && rd_monitor_directive(options->monitor) == RD_CANCEL)
            return rd_fail(err, RD_ECANCELLED, NULL, "the job was cancelled");
    }
    return rd_text_check(output, err);
}

static rd_status follow(pid_t child, int from, const char *name, const rd_command_options *options,
                        rd_text *output, rd_error *err) {
    const rd_status st = listen_to(from, name, options, output, err);
    if (st != RD_OK)
        kill(-child, SIGKILL);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (st != RD_OK || status == 0)
        return st;
    while (output->size && strchr(SPACES, output->data[output->size - 1]))
        output->data[--output->size] = '\0';
    return rd_fail(err, RD_EBUSY, NULL, "%s failed: %.1000s", name, rd_text_string(output));
}

rd_status rd_command_run(const rd_words *words, const rd_command_options *options, rd_text *output,
                         rd_error *err) {
    rd_status st = RD_OK;
    int ends[2] = {-1, -1};
    pid_t child = 0;
    char **list = list_words(words);
    char **variables = list_variables(options->hidden);
    if (!list || !list[0] || !variables)
        RD_TRY(rd_fail_memory(err));
    if (pipe2(ends, O_CLOEXEC) != 0)
        RD_TRY(rd_fail_errno(err, "cannot run %s", list[0]));
    const int code = spawn(list, variables, ends[1], &child);
    close(ends[1]);
    errno = code;
    RD_TRY(code == 0 ? follow(child, ends[0], list[0], options, output, err)
                     : rd_fail_errno(err, "cannot run %s", list[0]));
done:
    if (ends[0] >= 0)
        close(ends[0]);
    free(variables);
    free(list);
    return st;
}
