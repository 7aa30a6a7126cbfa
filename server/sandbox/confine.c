#include "server/sandbox/confine.h"

#include "operators/base/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_FILE_BYTES ((rlim_t)256 << 20)
#define ROOM_PER_CORE ((rlim_t)64 << 20) /* a driver's thread: stack and heap, mostly untouched */

/* Newer than some systems' headers. */
#define ACCESS_ABI_1 ((1ULL << 13) - 1)
#define ACCESS_REFER (1ULL << 13)
#define ACCESS_TRUNCATE (1ULL << 14)

#define ACCESS_READ (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define ACCESS_RUN (ACCESS_READ | LANDLOCK_ACCESS_FS_EXECUTE)
#define ACCESS_DEVICE (ACCESS_READ | LANDLOCK_ACCESS_FS_WRITE_FILE)
#define ACCESS_OWN                                                                                 \
    (ACCESS_DEVICE | LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |              \
     LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG | ACCESS_REFER | ACCESS_TRUNCATE)

static const struct {
    const char *pattern;
    uint64_t access;
} permitted[] = {
    {"/{usr,bin,lib,lib64}", ACCESS_RUN},
    {"/opt/{rocm*,amdgpu*,intel}", ACCESS_RUN},
    {"/etc/{OpenCL,ld.so.cache}", ACCESS_READ},
    {"/sys/{devices,bus,class,module}", ACCESS_READ},
    {"/proc/{self,cpuinfo,meminfo,driver,devices,modules,sys/vm}", ACCESS_READ},
    {"/dev/urandom", ACCESS_READ},
    {"/dev/{null,nvidia*,dri,kfd}", ACCESS_DEVICE},
    {".", ACCESS_OWN},
};

static void permit(int ruleset, const char *path, uint64_t access) {
    struct stat status;
    struct landlock_path_beneath_attr rule = {access, open(path, O_PATH | O_CLOEXEC)};
    if (rule.parent_fd < 0)
        return;
    if (fstat(rule.parent_fd, &status) == 0 && !S_ISDIR(status.st_mode))
        rule.allowed_access &= ~LANDLOCK_ACCESS_FS_READ_DIR;
    syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    close(rule.parent_fd);
}

static void permit_matches(int ruleset, const char *pattern, uint64_t access) {
    glob_t paths;
    if (glob(pattern, GLOB_BRACE, NULL, &paths) != 0)
        return;
    for (size_t i = 0; i < paths.gl_pathc; i++)
        permit(ruleset, paths.gl_pathv[i], access);
    globfree(&paths);
}

/* The folders that a variable lists. Relative ones would not mean the same here. */
static void permit_listed(int ruleset, const char *variable) {
    for (const char *at = getenv(variable); at && *(at += strspn(at, ":"));
         at += strcspn(at, ":")) {
        char path[4096];
        snprintf(path, sizeof path, "%.*s", (int)strcspn(at, ":"), at);
        if (*path == '/')
            permit(ruleset, path, ACCESS_READ);
    }
}

/* The first version forbids every rename between folders, which PoCL needs. */
static bool confine_files(void) {
    const long version =
        syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    const uint64_t handled = ACCESS_ABI_1 | ACCESS_REFER | (version >= 3 ? ACCESS_TRUNCATE : 0);
    const struct landlock_ruleset_attr attributes = {.handled_access_fs = handled};
    if (version < 2)
        return false;
    const int ruleset =
        (int)syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0);
    if (ruleset < 0)
        return false;
    for (size_t i = 0; i < RD_COUNT(permitted); i++)
        permit_matches(ruleset, permitted[i].pattern, permitted[i].access & handled);
    permit_listed(ruleset, "LD_LIBRARY_PATH");
    permit_listed(ruleset, "OCL_ICD_VENDORS");
    const bool confined = syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
    close(ruleset);
    return confined;
}

/* Calls from fchmodat2 on are refused as unknown, which programs must expect of new calls. */
enum { FIRST_UNKNOWN_CALL = 452, LAST_UNKNOWN_CALL = 511 };

#define REFUSED SCMP_ACT_ERRNO(EPERM)
#define UNKNOWN SCMP_ACT_ERRNO(ENOSYS)

/* A filter for every thread that allows all but these calls; NULL if it cannot be made. */
static scmp_filter_ctx refusing(const int *calls, size_t count) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    bool failed = !filter || seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) ||
                  seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, UNKNOWN);
    for (size_t i = 0; !failed && i < count; i++)
        failed = seccomp_rule_add(filter, REFUSED, calls[i], 0);
    if (failed)
        seccomp_release(filter);
    return failed ? NULL : filter;
}

static bool allow_only(scmp_filter_ctx filter, int call, scmp_datum_t first_argument) {
    return seccomp_rule_add(filter, REFUSED, call, 1, SCMP_A0(SCMP_CMP_NE, first_argument)) == 0;
}

static bool confine_system_calls(void) {
    /* clang-format off */
    static const int refused[] = {
        /* The network. */
        SCMP_SYS(connect), SCMP_SYS(sendto), SCMP_SYS(sendmsg), SCMP_SYS(sendmmsg),
        SCMP_SYS(io_uring_setup),
        /* Other processes, and leaving the group that the service ends. */
        SCMP_SYS(tkill), SCMP_SYS(rt_sigqueueinfo), SCMP_SYS(rt_tgsigqueueinfo),
        SCMP_SYS(pidfd_open), SCMP_SYS(pidfd_send_signal), SCMP_SYS(ptrace),
        SCMP_SYS(process_vm_readv), SCMP_SYS(process_vm_writev), SCMP_SYS(setpriority),
        SCMP_SYS(setsid), SCMP_SYS(setpgid), SCMP_SYS(unshare), SCMP_SYS(setns), SCMP_SYS(bpf),
        SCMP_SYS(perf_event_open), SCMP_SYS(userfaultfd), SCMP_SYS(keyctl), SCMP_SYS(add_key),
        SCMP_SYS(request_key), SCMP_SYS(shmat), SCMP_SYS(msgsnd), SCMP_SYS(msgrcv),
        /* Changes to files that Landlock does not see. */
        SCMP_SYS(chmod), SCMP_SYS(fchmod), SCMP_SYS(fchmodat), SCMP_SYS(chown), SCMP_SYS(lchown),
        SCMP_SYS(fchown), SCMP_SYS(fchownat), SCMP_SYS(truncate), SCMP_SYS(utime), SCMP_SYS(utimes),
        SCMP_SYS(futimesat), SCMP_SYS(utimensat), SCMP_SYS(setxattr), SCMP_SYS(lsetxattr),
        SCMP_SYS(fsetxattr), SCMP_SYS(removexattr), SCMP_SYS(lremovexattr), SCMP_SYS(fremovexattr)};
    /* clang-format on */
    const scmp_datum_t self = (scmp_datum_t)getpid();
    scmp_filter_ctx filter = refusing(refused, RD_COUNT(refused));
    /* NVIDIA's driver opens a local socket of its own. */
    bool confined = filter && allow_only(filter, SCMP_SYS(socket), AF_UNIX) &&
                    allow_only(filter, SCMP_SYS(kill), self) &&
                    allow_only(filter, SCMP_SYS(tgkill), self) &&
                    allow_only(filter, SCMP_SYS(prlimit64), 0);
    for (int call = FIRST_UNKNOWN_CALL; confined && call <= LAST_UNKNOWN_CALL; call++)
        confined = seccomp_rule_add(filter, UNKNOWN, call, 0) == 0;
    confined = confined && seccomp_load(filter) == 0;
    seccomp_release(filter);
    return confined;
}

bool rd_confine_to_this_process(void) {
    static const int refused[] = {SCMP_SYS(execve), SCMP_SYS(execveat), SCMP_SYS(fork),
                                  SCMP_SYS(vfork)};
    scmp_filter_ctx filter = refusing(refused, RD_COUNT(refused));
    /* A filter cannot see the flags of clone3, and libc falls back on clone. */
    const bool confined = filter &&
                          seccomp_rule_add(filter, REFUSED, SCMP_SYS(clone), 1,
                                           SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, 0)) == 0 &&
                          seccomp_rule_add(filter, UNKNOWN, SCMP_SYS(clone3), 0) == 0 &&
                          seccomp_load(filter) == 0;
    seccomp_release(filter);
    return confined;
}

static rd_status lower_limit(int resource, rlim_t most, rd_error *err) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0)
        return rd_fail_errno(err, "cannot read the sandbox's limits");
    limit.rlim_cur = limit.rlim_max = RD_MIN(limit.rlim_max, most);
    return setrlimit(resource, &limit) == 0 ? RD_OK
                                            : rd_fail_errno(err, "cannot limit the sandbox");
}

static void drop_capabilities(void) {
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
    syscall(SYS_capset, &header, none);
}

/* The service watches the clock and the resident memory; these limits hold if it cannot. */
rd_status rd_confine(double seconds, size_t memory_bytes, rd_confinement *achieved, rd_error *err) {
    const rlim_t cores = rd_host_cores();
    RD_CHECK(lower_limit(RLIMIT_CORE, 0, err));
    RD_CHECK(lower_limit(RLIMIT_FSIZE, MAX_FILE_BYTES, err));
    RD_CHECK(lower_limit(RLIMIT_CPU, ((rlim_t)seconds + 2) * cores, err));
#ifndef __SANITIZE_ADDRESS__ /* its shadow memory counts as data */
    RD_CHECK(lower_limit(RLIMIT_DATA, 2 * (rlim_t)memory_bytes + cores * ROOM_PER_CORE, err));
#else
    (void)memory_bytes;
#endif
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
        return rd_fail_errno(err, "cannot drop the sandbox's privileges");
    drop_capabilities();
    achieved->files = confine_files();
    achieved->system_calls = confine_system_calls();
    return RD_OK;
}
