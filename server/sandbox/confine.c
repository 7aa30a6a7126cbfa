#include "server/sandbox/confine.h"

#include "operators/base/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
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

#if defined(__x86_64__)
#define ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#define ARCHITECTURE 0
#endif

/* Calls from fchmodat2 on are refused as unknown, which programs must expect of new calls. */
#define FIRST_UNKNOWN_CALL 452

/* clang-format off */
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define REFUSE(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define IF_CALL(name, length) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, length)
#define DENY(name) IF_CALL(name, 1), REFUSE(EPERM)
#define ONLY_IF(name, test, value) \
    IF_CALL(name, 4), LOAD(args[0]), BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 1, 0), \
    REFUSE(EPERM), ALLOW
/* clang-format on */

static bool install(struct sock_filter *rules, size_t count) {
    const struct sock_fprog program = {(unsigned short)count, rules};
    return ARCHITECTURE != 0 &&
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0;
}

static bool confine_system_calls(void) {
    const uint32_t self = (uint32_t)getpid();
    /* clang-format off */
    struct sock_filter rules[] = {
        LOAD(arch), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ARCHITECTURE, 1, 0), REFUSE(ENOSYS),
        LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_UNKNOWN_CALL, 0, 1), REFUSE(ENOSYS),
        /* NVIDIA's driver opens a local socket of its own. */
        ONLY_IF(socket, BPF_JEQ, AF_UNIX), DENY(connect), DENY(sendto), DENY(sendmsg),
        DENY(sendmmsg), DENY(io_uring_setup),
        /* Other processes, and leaving the group that the service ends. */
        ONLY_IF(kill, BPF_JEQ, self), ONLY_IF(tgkill, BPF_JEQ, self), DENY(tkill),
        ONLY_IF(prlimit64, BPF_JEQ, 0), DENY(rt_sigqueueinfo), DENY(rt_tgsigqueueinfo),
        DENY(pidfd_open), DENY(pidfd_send_signal), DENY(ptrace), DENY(process_vm_readv),
        DENY(process_vm_writev), DENY(setpriority), DENY(setsid), DENY(setpgid),
        DENY(unshare), DENY(setns), DENY(bpf), DENY(perf_event_open), DENY(userfaultfd),
        DENY(keyctl), DENY(add_key), DENY(request_key), DENY(shmat), DENY(msgsnd), DENY(msgrcv),
        /* Changes to files that Landlock does not see. */
        DENY(fchmodat), DENY(fchmod), DENY(fchownat), DENY(fchown), DENY(truncate), DENY(utimensat),
        DENY(setxattr), DENY(lsetxattr), DENY(fsetxattr),
        DENY(removexattr), DENY(lremovexattr), DENY(fremovexattr),
#ifdef __x86_64__
        DENY(chmod), DENY(chown), DENY(lchown), DENY(utime), DENY(utimes), DENY(futimesat),
#endif
        ALLOW};
    /* clang-format on */
    return install(rules, RD_COUNT(rules));
}

bool rd_confine_to_this_process(void) {
    /* clang-format off */
    struct sock_filter rules[] = {
        LOAD(nr), DENY(execve), DENY(execveat), ONLY_IF(clone, BPF_JSET, CLONE_THREAD),
        IF_CALL(clone3, 1), REFUSE(ENOSYS), /* its flags cannot be seen; libc falls back */
#ifdef __x86_64__
        DENY(fork), DENY(vfork),
#endif
        ALLOW};
    /* clang-format on */
    return install(rules, RD_COUNT(rules));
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
