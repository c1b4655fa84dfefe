/* SPDX-License-Identifier: BSD-3-Clause */
/* The linker merges the entries of neighbours that unwind alike, or cannot unwind. */
	.syntax unified
	.thumb

	.macro function name, directive:vararg
	.section .text.\name, "ax"
	.global \name
	.type \name, %function
\name:
	.fnstart
	\directive
	movs r0, #0
	bx lr
	.fnend
	.size \name, . - \name
	.endm

	function _start, .save {r4, lr}
	function second, .save {r4, r5, lr}
	function alike, .save {r4, r5, lr}
	function plain, .cantunwind
	function merged, .cantunwind
	function last, .save {r4, r5, r6, lr}

	.global __aeabi_unwind_cpp_pr0
	.set __aeabi_unwind_cpp_pr0, 0
