# SPDX-License-Identifier: BSD-3-Clause
# awk -f task_calls.awk SYMBOLS STACK-POINTERS: each whole call that QEMU ran, as its function's
# name and its length. SYMBOLS has lines "ADDRESS NAME". A task is known by the 4 KiB that its stack
# pointer is in, and handlers count for no call. Addresses stay text, with 16 digits.
NR == FNR {
	name["x" $1] = $2
	next
}
$1 == "exception" || $1 == "return" {
	handlers += $1 == "return" ? -1 : 1
	next
}
!handlers {
	task = "x" substr($2, 1, 13)
	top = depth[task]
	if (top && "x" $1 == back[task, top] && "x" $2 == stack[task, top]) {
		print called[task, top], ran[task] - began[task, top]
		depth[task]--
	}
	if (("x" $1) in name) {
		top = ++depth[task]
		called[task, top] = name["x" $1]
		back[task, top] = "x" $3
		stack[task, top] = "x" $2
		began[task, top] = ran[task]
	}
	ran[task]++
}
