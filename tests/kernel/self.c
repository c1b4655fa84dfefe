// SPDX-License-Identifier: BSD-3-Clause
/* For a program that traces itself: the fake kernel's workload stands for its own process. */
#include <tracecs.h>

#include "kernel.h"
#include "record/system/system.h"

#define WORKLOAD_PID 1000

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap sets these names.
__typeof__(tcs_recorder_stop) __real_tcs_recorder_stop, __wrap_tcs_recorder_stop;
__typeof__(tcs_capture_add_path) __real_tcs_capture_add_path, __wrap_tcs_capture_add_path;
pid_t __wrap_getpid(void);

pid_t __wrap_getpid(void)
{
	return WORKLOAD_PID;
}

struct tcs_error *__wrap_tcs_recorder_stop(struct tcs_recorder *recorder)
{
	while (!machine_has_ended())
		machine_run(UINT64_MAX);
	return __real_tcs_recorder_stop(recorder);
}

struct tcs_error *__wrap_tcs_capture_add_path(struct tcs_capture *capture, const char *path)
{
	struct tcs_error *error = tcs_capture_add_sysroot(capture, tcsi_sys_root());

	return error ? error : __real_tcs_capture_add_path(capture, path);
}
// NOLINTEND(bugprone-reserved-identifier)
