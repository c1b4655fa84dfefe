/* SPDX-License-Identifier: BSD-3-Clause */
/* The outline of a vmlinux, for kernel.lds. */

	.macro function name
	.globl \name
	.type \name, %function
\name:	nop
	ret
	.size \name, . - \name
	.endm

	.section .head.text, "ax"
	function _text

	.text
	function _stext
	function schedule
	function _mcount

	.section .init.text, "ax"
	function start_kernel

	.section .rodata
	.balign 4096
vdso_start:
	.incbin "vdso.so"
vdso_end:
