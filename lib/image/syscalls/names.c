// SPDX-License-Identifier: BSD-3-Clause
#include <string.h>

#include "image/syscalls/syscalls.h"
#include "util/array.h"

/* From this number on, all architectures agree. */
#define FIRST_COMMON 424
#define FIRST_ARM_PRIVATE 0xf0001

/* clang-format off */
static const char *const aarch64_names[] = {
	"io_setup", "io_destroy", "io_submit", "io_cancel", "io_getevents", "setxattr", "lsetxattr",
	"fsetxattr", "getxattr", "lgetxattr", "fgetxattr", "listxattr", "llistxattr", "flistxattr",
	"removexattr", "lremovexattr", "fremovexattr", "getcwd", "lookup_dcookie", "eventfd2",
	"epoll_create1", "epoll_ctl", "epoll_pwait", "dup", "dup3", "fcntl", "inotify_init1",
	"inotify_add_watch", "inotify_rm_watch", "ioctl", "ioprio_set", "ioprio_get", "flock",
	"mknodat", "mkdirat", "unlinkat", "symlinkat", "linkat", "renameat", "umount2", "mount",
	"pivot_root", "nfsservctl", "statfs", "fstatfs", "truncate", "ftruncate", "fallocate",
	"faccessat", "chdir", "fchdir", "chroot", "fchmod", "fchmodat", "fchownat", "fchown",
	"openat", "close", "vhangup", "pipe2", "quotactl", "getdents64", "lseek", "read", "write",
	"readv", "writev", "pread64", "pwrite64", "preadv", "pwritev", "sendfile", "pselect6",
	"ppoll", "signalfd4", "vmsplice", "splice", "tee", "readlinkat", "newfstatat", "fstat",
	"sync", "fsync", "fdatasync", "sync_file_range", "timerfd_create", "timerfd_settime",
	"timerfd_gettime", "utimensat", "acct", "capget", "capset", "personality", "exit",
	"exit_group", "waitid", "set_tid_address", "unshare", "futex", "set_robust_list",
	"get_robust_list", "nanosleep", "getitimer", "setitimer", "kexec_load", "init_module",
	"delete_module", "timer_create", "timer_gettime", "timer_getoverrun", "timer_settime",
	"timer_delete", "clock_settime", "clock_gettime", "clock_getres", "clock_nanosleep",
	"syslog", "ptrace", "sched_setparam", "sched_setscheduler", "sched_getscheduler",
	"sched_getparam", "sched_setaffinity", "sched_getaffinity", "sched_yield",
	"sched_get_priority_max", "sched_get_priority_min", "sched_rr_get_interval",
	"restart_syscall", "kill", "tkill", "tgkill", "sigaltstack", "rt_sigsuspend",
	"rt_sigaction", "rt_sigprocmask", "rt_sigpending", "rt_sigtimedwait", "rt_sigqueueinfo",
	"rt_sigreturn", "setpriority", "getpriority", "reboot", "setregid", "setgid", "setreuid",
	"setuid", "setresuid", "getresuid", "setresgid", "getresgid", "setfsuid", "setfsgid",
	"times", "setpgid", "getpgid", "getsid", "setsid", "getgroups", "setgroups", "uname",
	"sethostname", "setdomainname", "getrlimit", "setrlimit", "getrusage", "umask", "prctl",
	"getcpu", "gettimeofday", "settimeofday", "adjtimex", "getpid", "getppid", "getuid",
	"geteuid", "getgid", "getegid", "gettid", "sysinfo", "mq_open", "mq_unlink", "mq_timedsend",
	"mq_timedreceive", "mq_notify", "mq_getsetattr", "msgget", "msgctl", "msgrcv", "msgsnd",
	"semget", "semctl", "semtimedop", "semop", "shmget", "shmctl", "shmat", "shmdt", "socket",
	"socketpair", "bind", "listen", "accept", "connect", "getsockname", "getpeername", "sendto",
	"recvfrom", "setsockopt", "getsockopt", "shutdown", "sendmsg", "recvmsg", "readahead",
	"brk", "munmap", "mremap", "add_key", "request_key", "keyctl", "clone", "execve", "mmap",
	"fadvise64", "swapon", "swapoff", "mprotect", "msync", "mlock", "munlock", "mlockall",
	"munlockall", "mincore", "madvise", "remap_file_pages", "mbind", "get_mempolicy",
	"set_mempolicy", "migrate_pages", "move_pages", "rt_tgsigqueueinfo", "perf_event_open",
	"accept4", "recvmmsg", [260] = "wait4", "prlimit64", "fanotify_init", "fanotify_mark",
	"name_to_handle_at", "open_by_handle_at", "clock_adjtime", "syncfs", "setns", "sendmmsg",
	"process_vm_readv", "process_vm_writev", "kcmp", "finit_module", "sched_setattr",
	"sched_getattr", "renameat2", "seccomp", "getrandom", "memfd_create", "bpf", "execveat",
	"userfaultfd", "membarrier", "mlock2", "copy_file_range", "preadv2", "pwritev2",
	"pkey_mprotect", "pkey_alloc", "pkey_free", "statx", "io_pgetevents", "rseq",
	"kexec_file_load",
};

static const char *const eabi_names[] = {
	"restart_syscall", "exit", "fork", "read", "write", "open", "close", [8] = "creat", "link",
	"unlink", "execve", "chdir", [14] = "mknod", "chmod", "lchown", [19] = "lseek", "getpid",
	"mount", [23] = "setuid", "getuid", [26] = "ptrace", [29] = "pause", [33] = "access",
	"nice", [36] = "sync", "kill", "rename", "mkdir", "rmdir", "dup", "pipe", "times",
	[45] = "brk", "setgid", "getgid", [49] = "geteuid", "getegid", "acct", "umount2",
	[54] = "ioctl", "fcntl", [57] = "setpgid", [60] = "umask", "chroot", "ustat", "dup2",
	"getppid", "getpgrp", "setsid", "sigaction", [70] = "setreuid", "setregid", "sigsuspend",
	"sigpending", "sethostname", "setrlimit", [77] = "getrusage", "gettimeofday",
	"settimeofday", "getgroups", "setgroups", [83] = "symlink", [85] = "readlink", "uselib",
	"swapon", "reboot", [91] = "munmap", "truncate", "ftruncate", "fchmod", "fchown",
	"getpriority", "setpriority", [99] = "statfs", "fstatfs", [103] = "syslog", "setitimer",
	"getitimer", "stat", "lstat", "fstat", [111] = "vhangup", [114] = "wait4", "swapoff",
	"sysinfo", [118] = "fsync", "sigreturn", "clone", "setdomainname", "uname",
	[124] = "adjtimex", "mprotect", "sigprocmask", [128] = "init_module", "delete_module",
	[131] = "quotactl", "getpgid", "fchdir", "bdflush", "sysfs", "personality",
	[138] = "setfsuid", "setfsgid", "_llseek", "getdents", "_newselect", "flock", "msync",
	"readv", "writev", "getsid", "fdatasync", "_sysctl", "mlock", "munlock", "mlockall",
	"munlockall", "sched_setparam", "sched_getparam", "sched_setscheduler",
	"sched_getscheduler", "sched_yield", "sched_get_priority_max", "sched_get_priority_min",
	"sched_rr_get_interval", "nanosleep", "mremap", "setresuid", "getresuid", [168] = "poll",
	"nfsservctl", "setresgid", "getresgid", "prctl", "rt_sigreturn", "rt_sigaction",
	"rt_sigprocmask", "rt_sigpending", "rt_sigtimedwait", "rt_sigqueueinfo", "rt_sigsuspend",
	"pread64", "pwrite64", "chown", "getcwd", "capget", "capset", "sigaltstack", "sendfile",
	[190] = "vfork", "ugetrlimit", "mmap2", "truncate64", "ftruncate64", "stat64", "lstat64",
	"fstat64", "lchown32", "getuid32", "getgid32", "geteuid32", "getegid32", "setreuid32",
	"setregid32", "getgroups32", "setgroups32", "fchown32", "setresuid32", "getresuid32",
	"setresgid32", "getresgid32", "chown32", "setuid32", "setgid32", "setfsuid32", "setfsgid32",
	"getdents64", "pivot_root", "mincore", "madvise", "fcntl64", [224] = "gettid", "readahead",
	"setxattr", "lsetxattr", "fsetxattr", "getxattr", "lgetxattr", "fgetxattr", "listxattr",
	"llistxattr", "flistxattr", "removexattr", "lremovexattr", "fremovexattr", "tkill",
	"sendfile64", "futex", "sched_setaffinity", "sched_getaffinity", "io_setup", "io_destroy",
	"io_getevents", "io_submit", "io_cancel", "exit_group", "lookup_dcookie", "epoll_create",
	"epoll_ctl", "epoll_wait", "remap_file_pages", [256] = "set_tid_address", "timer_create",
	"timer_settime", "timer_gettime", "timer_getoverrun", "timer_delete", "clock_settime",
	"clock_gettime", "clock_getres", "clock_nanosleep", "statfs64", "fstatfs64", "tgkill",
	"utimes", "arm_fadvise64_64", "pciconfig_iobase", "pciconfig_read", "pciconfig_write",
	"mq_open", "mq_unlink", "mq_timedsend", "mq_timedreceive", "mq_notify", "mq_getsetattr",
	"waitid", "socket", "bind", "connect", "listen", "accept", "getsockname", "getpeername",
	"socketpair", "send", "sendto", "recv", "recvfrom", "shutdown", "setsockopt", "getsockopt",
	"sendmsg", "recvmsg", "semop", "semget", "semctl", "msgsnd", "msgrcv", "msgget", "msgctl",
	"shmat", "shmdt", "shmget", "shmctl", "add_key", "request_key", "keyctl", "semtimedop",
	"vserver", "ioprio_set", "ioprio_get", "inotify_init", "inotify_add_watch",
	"inotify_rm_watch", "mbind", "get_mempolicy", "set_mempolicy", "openat", "mkdirat",
	"mknodat", "fchownat", "futimesat", "fstatat64", "unlinkat", "renameat", "linkat",
	"symlinkat", "readlinkat", "fchmodat", "faccessat", "pselect6", "ppoll", "unshare",
	"set_robust_list", "get_robust_list", "splice", "sync_file_range2", "tee", "vmsplice",
	"move_pages", "getcpu", "epoll_pwait", "kexec_load", "utimensat", "signalfd",
	"timerfd_create", "eventfd", "fallocate", "timerfd_settime", "timerfd_gettime", "signalfd4",
	"eventfd2", "epoll_create1", "dup3", "pipe2", "inotify_init1", "preadv", "pwritev",
	"rt_tgsigqueueinfo", "perf_event_open", "recvmmsg", "accept4", "fanotify_init",
	"fanotify_mark", "prlimit64", "name_to_handle_at", "open_by_handle_at", "clock_adjtime",
	"syncfs", "sendmmsg", "setns", "process_vm_readv", "process_vm_writev", "kcmp",
	"finit_module", "sched_setattr", "sched_getattr", "renameat2", "seccomp", "getrandom",
	"memfd_create", "bpf", "execveat", "userfaultfd", "membarrier", "mlock2", "copy_file_range",
	"preadv2", "pwritev2", "pkey_mprotect", "pkey_alloc", "pkey_free", "statx", "rseq",
	"io_pgetevents", "migrate_pages", "kexec_file_load", [403] = "clock_gettime64",
	"clock_settime64", "clock_adjtime64", "clock_getres_time64", "clock_nanosleep_time64",
	"timer_gettime64", "timer_settime64", "timerfd_gettime64", "timerfd_settime64",
	"utimensat_time64", "pselect6_time64", "ppoll_time64", [416] = "io_pgetevents_time64",
	"recvmmsg_time64", "mq_timedsend_time64", "mq_timedreceive_time64", "semtimedop_time64",
	"rt_sigtimedwait_time64", "futex_time64", "sched_rr_get_interval_time64",
};

static const char *const common_names[] = {
	"pidfd_send_signal", "io_uring_setup", "io_uring_enter", "io_uring_register", "open_tree",
	"move_mount", "fsopen", "fsconfig", "fsmount", "fspick", "pidfd_open", "clone3",
	"close_range", "openat2", "pidfd_getfd", "faccessat2", "process_madvise", "epoll_pwait2",
	"mount_setattr", "quotactl_fd", "landlock_create_ruleset", "landlock_add_rule",
	"landlock_restrict_self", "memfd_secret", "process_mrelease", "futex_waitv",
	"set_mempolicy_home_node",
	"cachestat", "fchmodat2", "map_shadow_stack", "futex_wake", "futex_wait", "futex_requeue",
	"statmount", "listmount", "lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules",
	"mseal", "setxattrat", "getxattrat", "listxattrat", "removexattrat", "open_tree_attr",
	"file_getattr", "file_setattr",
};

static const char *const arm_private_names[] = {
	"breakpoint", "cacheflush", "usr26", "usr32", "set_tls", "get_tls",
};
/* clang-format on */

const char *tcsi_system_call_of_number(uint64_t number, bool aarch64)
{
	if (number - FIRST_COMMON < COUNT_OF(common_names))
		return common_names[number - FIRST_COMMON];
	if (aarch64)
		return number < COUNT_OF(aarch64_names) ? aarch64_names[number] : NULL;
	if (number - FIRST_ARM_PRIVATE < COUNT_OF(arm_private_names))
		return arm_private_names[number - FIRST_ARM_PRIVATE];
	return number < COUNT_OF(eabi_names) ? eabi_names[number] : NULL;
}

/* A few of the kernel's functions are not named as the call is in user space. */
static const char *user_name(const char *name)
{
	static const char *const aliases[][2] = {
		{ "newuname", "uname" },         { "newfstat", "fstat" },
		{ "newstat", "stat" },           { "newlstat", "lstat" },
		{ "umount", "umount2" },         { "arm64_personality", "personality" },
		{ "fadvise64_64", "fadvise64" }, { "ni_syscall", NULL },
	};

	for (size_t i = 0; i < COUNT_OF(aliases); i++)
		if (strcmp(name, aliases[i][0]) == 0)
			return aliases[i][1];
	return name;
}

const char *tcsi_system_call_of_function(const char *kernel_function)
{
	static const char *const prefixes[] = {
		"__arm64_sys_", "__arm64_compat_sys_", "__se_sys_", "__se_compat_sys_",
		"__do_sys_",    "__do_compat_sys_",    "sys_",      "compat_sys_",
		"SyS_",         "compat_SyS_",
	};

	for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
		size_t length = strlen(prefixes[i]);

		/* A name with a dot is a part or a copy that the compiler made. */
		if (strncmp(kernel_function, prefixes[i], length) == 0 && kernel_function[length] &&
		    !strchr(kernel_function, '.'))
			return user_name(kernel_function + length);
	}
	return NULL;
}
