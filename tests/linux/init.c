// SPDX-License-Identifier: BSD-3-Clause
/*
 * The first process of a kernel that linuxrun boots. It runs each workload between calls of
 * trace_begin() and trace_end(), on which linuxrun has breakpoints.
 */
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/kvm.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define LARGEST_EXPORT (32 << 20)
#define TRACING "/sys/kernel/tracing/"
#define MUST(call) must((long)(call), #call)

/* linuxrun reads the arguments from the registers, so they must be passed as they are declared. */
#define HOOK __attribute__((noinline, used))
#define KEEP(argument) __asm__ volatile("" : : "r"(argument) : "memory")

HOOK void trace_begin(const char *name)
{
	KEEP(name);
}

HOOK void trace_end(void)
{
	KEEP(0);
}

HOOK void export_file(const char *name, const char *bytes, size_t size)
{
	KEEP(name);
	KEEP(bytes);
	KEEP(size);
}

static long must(long result, const char *call)
{
	if (result >= 0)
		return result;
	perror(call);
	exit(1);
}

static void write_text(const char *path, const char *text)
{
	int file = (int)must(open(path, O_WRONLY), path);

	must(write(file, text, strlen(text)), path);
	close(file);
}

static void export_copy(const char *name, const char *path)
{
	int file = (int)must(open(path, O_RDONLY), path);
	char *bytes = malloc(LARGEST_EXPORT);
	size_t size = 0;
	long got;

	while ((got = MUST(read(file, bytes + size, LARGEST_EXPORT - size))))
		size += (size_t)got;
	export_file(name, bytes, size);
	free(bytes);
	close(file);
}

static void use_pipes(int rounds)
{
	int down[2], up[2];
	char byte = 0;

	MUST(pipe(down));
	MUST(pipe(up));
	if (!MUST(fork())) {
		for (int i = 0; i < rounds; i++)
			MUST(read(down[0], &byte, 1) + write(up[1], &byte, 1));
		_exit(0);
	}
	for (int i = 0; i < rounds; i++)
		MUST(write(down[1], &byte, 1) + read(up[0], &byte, 1));
	MUST(wait(NULL));
	for (int i = 0; i < 2; i++)
		MUST(close(down[i]) + close(up[i]));
}

static void use_memory(void)
{
	char *pages =
		mmap(NULL, 8 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < 7; i++)
		pages[i * PAGE] = 1;
	/* The kernel itself takes this fault. */
	MUST(getcwd(pages + 7 * PAGE, PAGE) ? 0 : -1);
	MUST(munmap(pages, 8 * PAGE));
}

static void use_files(void)
{
	static char block[PAGE];
	int file = (int)MUST(open("/tmp/file", O_RDWR | O_CREAT, 0600));
	struct stat status;

	MUST(write(file, block, sizeof(block)));
	MUST(pread(file, block, sizeof(block), 0));
	MUST(fstat(file, &status));
	MUST(close(file) + unlink("/tmp/file"));
}

/* With a BPF program, if `filter` is not negative. */
static void use_sockets(int filter)
{
	char text[64] = "";
	int ends[2];

	MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
	if (filter >= 0)
		MUST(setsockopt(ends[1], SOL_SOCKET, SO_ATTACH_BPF, &filter, sizeof(filter)));
	for (int i = 0; i < 3; i++)
		MUST(write(ends[0], text, sizeof(text)) + read(ends[1], text, sizeof(text)));
	MUST(close(ends[0]) + close(ends[1]));
}

static void on_signal(int number)
{
	(void)number;
}

static void use_time(void)
{
	MUST(raise(SIGUSR1));
	MUST(nanosleep(&(struct timespec){ 0, 200000 }, NULL));
}

static void read_text(const char *path)
{
	int fd = (int)MUST(open(path, O_RDONLY));
	char text[256];

	MUST(read(fd, text, sizeof(text)));
	close(fd);
}

/* Making and removing a format takes atomic operations and static keys in binfmt_misc. */
static void use_module(void)
{
	write_text("/formats/register", ":trial:M::trial::/init:");
	read_text("/formats/trial");
	read_text("/formats/status");
	write_text("/formats/status", "1");
	write_text("/formats/trial", "-1");
}

static void use_everything(void)
{
	use_pipes(8);
	use_memory();
	use_files();
	use_sockets(-1);
	use_time();
}

static void run_main(void)
{
	for (int i = 0; i < 4; i++)
		use_everything();
	/* Little of the module, since vmlinux cannot show it or the functions that it calls. */
	write_text("/formats/status", "1");
}

static void run_key_change(void)
{
	use_pipes(4);
	write_text("/proc/sys/kernel/sched_schedstats", "1");
	use_pipes(4);
	use_time();
	write_text("/proc/sys/kernel/sched_schedstats", "0");
	use_pipes(4);
}

static void run_briefly(void)
{
	use_files();
	use_time();
	use_module();
}

static void run_tracer_start(void)
{
	use_files();
	write_text(TRACING "current_tracer", "function");
	use_files();
}

static int bpf_filter;

static void run_generated_code(void)
{
	use_sockets(bpf_filter);
	MUST(getppid());
	use_files();
}

static int load_filter(void)
{
	static const struct bpf_insn program[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 64 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	attr.insn_cnt = 2;
	attr.insns = (uintptr_t)program;
	attr.license = (uintptr_t) "BSD";
	strcpy(attr.prog_name, "pass");
	return (int)MUST(syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof(attr)));
}

/*
 * A guest that goes back and forth between its EL1 and its EL0, and leaves for this program from
 * both by writing where it has no memory. It lies where this program's own code does, as a
 * guest's code may, so that a decoder could take one for the other.
 */
#define GUEST_BASE 0x400000
extern const char guest_start[], guest_end[];
__asm__(".pushsection .rodata\n"
	".globl guest_start, guest_end\n"
	".balign 2048\n"
	"guest_start: adr x0, guest_start; msr vbar_el1, x0; adr x0, 1f; msr elr_el1, x0\n"
	"mov x0, #0x3c0; msr spsr_el1, x0; mov x2, #0; eret\n"
	"1: mov x1, #20; 2: subs x1, x1, #1; b.ne 2b; str x1, [x2]\n"
	"mov x1, #20; 2: subs x1, x1, #1; b.ne 2b; svc #0; b 1b\n"
	".org guest_start + 0x400\n"
	"mov x1, #20; 2: subs x1, x1, #1; b.ne 2b; str x1, [x2]; eret\n"
	"guest_end: .popsection");

static int vcpu;

/* False if the kernel was not started at EL2. */
static int make_guest(void)
{
	uint64_t pc = GUEST_BASE;
	struct kvm_one_reg reg = { KVM_REG_ARM64 | KVM_REG_SIZE_U64 | KVM_REG_ARM_CORE |
					   KVM_REG_ARM_CORE_REG(regs.pc),
				   (uintptr_t)&pc };
	int kvm = open("/dev/kvm", O_RDWR), machine;
	struct kvm_vcpu_init init;
	void *memory;

	if (kvm < 0)
		return 0;
	machine = (int)MUST(ioctl(kvm, KVM_CREATE_VM, 0));
	memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	memcpy(memory, guest_start, (uintptr_t)guest_end - (uintptr_t)guest_start);
	MUST(ioctl(machine, KVM_SET_USER_MEMORY_REGION,
		   &(struct kvm_userspace_memory_region){ .guest_phys_addr = GUEST_BASE,
							  .memory_size = PAGE,
							  .userspace_addr = (uintptr_t)memory }));
	vcpu = (int)MUST(ioctl(machine, KVM_CREATE_VCPU, 0));
	MUST(ioctl(machine, KVM_ARM_PREFERRED_TARGET, &init));
	MUST(ioctl(vcpu, KVM_ARM_VCPU_INIT, &init));
	MUST(ioctl(vcpu, KVM_SET_ONE_REG, &reg));
	MUST(ioctl(vcpu, KVM_RUN, 0));
	return 1;
}

static void run_guest(void)
{
	for (int i = 0; i < 8; i++)
		MUST(ioctl(vcpu, KVM_RUN, 0));
	use_files();
}

static void run_in_child(void (*function)(void))
{
	if (!MUST(fork())) {
		function();
		_exit(0);
	}
	MUST(wait(NULL));
}

static __attribute__((noinline)) void load_from_nowhere(void)
{
	static volatile int *volatile nowhere;

	(void)*nowhere; /* NOLINT(clang-analyzer-core.NullDereference) */
}

/* linuxrun has broken this system call. */
static void break_kernel(void)
{
	syscall(SYS_acct, 0, 0);
}

static void run_segfault(void)
{
	run_in_child(load_from_nowhere);
}

static void run_oops(void)
{
	run_in_child(break_kernel);
}

static void trace(const char *name, void (*workload)(void))
{
	trace_begin(name);
	workload();
	trace_end();
}

static void set_up(void)
{
	static const char *const mounts[][2] = {
		{ "proc", "/proc" }, { "sysfs", "/sys" },    { "devtmpfs", "/dev" },
		{ "tmpfs", "/tmp" }, { "tracefs", TRACING }, { "binfmt_misc", "/formats" }
	};

	MUST(syscall(SYS_finit_module, MUST(open("/binfmt_misc.ko", O_RDONLY)), "", 0));
	for (size_t i = 0; i < sizeof(mounts) / sizeof(mounts[0]); i++) {
		mkdir(mounts[i][1], 0755);
		must(mount("none", mounts[i][1], mounts[i][0], 0, NULL), mounts[i][0]);
	}
	signal(SIGUSR1, on_signal);
	bpf_filter = load_filter();
	write_text(TRACING "kprobe_events", "p:parent __arm64_sys_getppid+8");
	export_copy("kallsyms", "/proc/kallsyms");
	export_copy("modules", "/proc/modules");
	/* Lets the work that start-up left behind finish. */
	sleep(2);
	use_everything();
}

int main(void)
{
	set_up();
	trace("main", run_main);
	trace("module", run_briefly);
	trace("key-change", run_key_change);
	if (make_guest())
		trace("guest", run_guest);
	write_text(TRACING "events/kprobes/parent/enable", "1");
	trace("generated", run_generated_code);
	write_text(TRACING "events/kprobes/parent/enable", "0");
	write_text(TRACING "current_tracer", "function");
	trace("tracer", run_briefly);
	write_text(TRACING "current_tracer", "nop");
	write_text(TRACING "set_ftrace_filter", "vfs_*");
	trace("tracer-start", run_tracer_start);
	write_text(TRACING "current_tracer", "nop");
	trace("segfault", run_segfault);
	trace("oops", run_oops);
	return reboot(RB_POWER_OFF);
}
