/* What the runtime does to a process that is radond's own, and never to a library's host. */
#include "operators/runtime/internal.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static bool owned;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int compilers_running;
static int messages = -1; /* a copy of descriptor 2 */

/* A file that got one of these numbers would receive whatever is printed. Each stand-in is open the
 * wrong way round, so that using it still fails. */
static void occupy_standard_descriptors(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDOUT_FILENO ? O_RDONLY : O_WRONLY) < 0)
            _exit(EXIT_FAILURE);
}

/* Clang writes "2 warnings generated." straight to descriptor 2, and no build option stops that.
 * So C's stderr moves to a copy, and goes on working while descriptor 2 is muted. */
static void move_stderr(void) {
    const int copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    FILE *stream = copy >= 0 ? fdopen(copy, "w") : NULL;
    if (!stream)
        return;
    setvbuf(stream, NULL, _IONBF, 0);
    stderr = stream;
    messages = copy;
}

void rd_runtime_own_process(void) {
    occupy_standard_descriptors();
    move_stderr();
    owned = true;
}

bool rd_process_is_owned(void) {
    return owned;
}

void rd_compiler_mute(void) {
    pthread_mutex_lock(&lock);
    const int null =
        messages >= 0 && compilers_running++ == 0 ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1;
    if (null >= 0) {
        dup2(null, STDERR_FILENO);
        close(null);
    }
    pthread_mutex_unlock(&lock);
}

void rd_compiler_unmute(void) {
    pthread_mutex_lock(&lock);
    if (messages >= 0 && --compilers_running == 0)
        dup2(messages, STDERR_FILENO);
    pthread_mutex_unlock(&lock);
}
