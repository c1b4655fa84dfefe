/* SPDX-License-Identifier: BSD-3-Clause */
/* Instructions among padding, a table and a literal pool. */
	.globl _start
	.type _start, %function
_start:	ldr x1, =0xd503201fd65f03c0
	bl padded
	mov x0, #0
	mov x8, #93
	svc #0
	.size _start, . - _start
	.ltorg

	.p2align 6
	.type padded, %function
padded:	nop
	cbnz xzr, 1f
	b 2f
	.word 0xd65f03c0, 0x54000000
	.p2align 5
1:	nop
2:	ret
	.size padded, . - padded

	.p2align 6
	.type unused, %function
unused:	ret
	.size unused, . - unused
