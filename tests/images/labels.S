/* SPDX-License-Identifier: BSD-3-Clause */
/* The symbols that hand-written assembly has and compilers do not make. */
	.macro function name, size
	.type \name, %function
	.size \name, \size
\name:
	.endm

	.text
	.global _start, __copy, copy, __strong
	.weak weak_copy, weak
_start:
	nop
.Lprivate:
	nop
	.word 0x12345678
	ret

	function local_copy, 8
	function weak_copy, 8
	function __copy, 8
	function copy, 8
	nop
	ret

	function weak, 12
	function __strong, 12
	nop
loop:
	b loop
	ret
	/* Nothing describes these two. */
	mov x0, #1
	ret

	function outer, 16
	nop
	function inner, 4
	nop
	nop
	ret

	function left, 8
	nop
	function right, 8
	nop
	ret

unsized:
	ret
	.cfi_startproc
	mov x0, #2
	ret
	.cfi_endproc

before_table:
	ret
	.type table, %object
table:
	.word 1, 2

last:
	ret

	.section .other, "ax"
	mov x0, #3
	ret
