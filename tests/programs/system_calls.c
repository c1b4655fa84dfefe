// SPDX-License-Identifier: BSD-3-Clause
/* Makes system calls in each way that a number can reach the SVC. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

static volatile long hidden = SYS_getsid;

/* The code does not tell which call this is. */
/* NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): it is built with GCC */
static __attribute__((noipa)) void by_number(void)
{
#ifdef __aarch64__
	__asm__ volatile("mov x8, %0; mov x0, 0; svc 0" : : "r"(hidden) : "x0", "x8");
#else
	__asm__ volatile("mov r1, r7; mov r7, %0; mov r0, #0; svc 0; mov r7, r1"
			 :
			 : "r"(hidden)
			 : "r0", "r1", "cc");
#endif
}

int main(void)
{
	struct utsname name;
	char byte = 0;
	int file;

	getppid();
	file = open("/dev/zero", O_RDWR);
	if (read(file, &byte, 1) != 1 || write(file, &byte, 1) != 1)
		return 1;
	munmap(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, file, 0), 4096);
	close(file);
	uname(&name);
	syscall(SYS_gettid);
	syscall(SYS_sched_yield);
	by_number();
	return byte;
}
