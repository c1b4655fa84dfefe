/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A kernel with Linux's tables of patches. With -DLIVE it is the code after patching, for QEMU to
 * run; without, the file on disk. -DABSOLUTE gives the jump table of Linux 4.19, and -DODD_JUMPS
 * and -DODD_ALTERNATIVES give layouts that no Linux has. -DSWITCHED turns a key on and off again
 * and again while it runs.
 */
#ifdef LIVE
	.set	live, 1
#else
	.set	live, 0
#endif

	/* One instruction, and another for CPUs with a capability. `has` says whether these do. */
	.macro	alternative capability, has, old, new
1:	.if	live & \has
	\new
	.else
	\old
	.endif
	.subsection 1
2:	\new
	.previous
	.pushsection .altinstructions, "a"
	.word	1b - ., 2b - .
	.hword	\capability
	.byte	4, 4
#ifdef ODD_ALTERNATIVES
	.word	0
#endif
	.popsection
	.endm

	/* A NOP that branches once the key is on. */
	.macro	static_branch key, on, target
1:	.if	live & \on
	b	\target
	.else
	nop
	.endif
	.pushsection .rodata, "a"
#if defined ABSOLUTE
	.quad	1b, \target, \key
#elif defined ODD_JUMPS
	.word	1b - ., \target - ., \key - .
#else
	.word	1b - ., \target - .
	.quad	\key - .
#endif
	.popsection
	.endm

	/* A trace with the return stack on has few addresses but those of these calls. */
	.macro	call name
	adr	x9, \name
	blr	x9
	.endm

	.macro	function name
	.type	\name, %function
\name:
	.endm

	.section .rodata, "a"
	.balign	8
__start___jump_table:

	.section .head.text, "ax"
	.globl	_text
	function _text
	b	start

	.section .init.text, "ax"
	nop

	.text
	function start
#ifdef SWITCHED
	mov	x19, #4000
#else
	mov	x19, #40
#endif
3:	call	atomic
	call	hooks
	call	mitigate
#ifdef SWITCHED
	bl	switched
	tst	x19, #7
	b.ne	4f
	bl	switch_key
4:
#endif
	subs	x19, x19, #1
	b.ne	3b
	call	late
	call	fallback
	mov	x0, #0x84000000
	add	x0, x0, #8
	hvc	#0

	function atomic
	alternative 1, 1, "b fallback", nop
	alternative 1, 1, "add x0, x0, #1", "add x0, x0, #2"
	alternative 2, 0, nop, "cbz x0, fallback"
	alternative 3, 0, "add x1, x1, #3", "add x1, x1, #4"
	ret

	function fallback
	ret

	function hooks
	static_branch key_on, 1, 4f
3:	static_branch key_off, 0, never
	ret
4:	static_branch key_off, 0, never
	static_branch key_off, 0, never
	b	3b

	function never
	cbnz	xzr, never
	ret

	/* Both words give one taken atom and the same next address. */
	function mitigate
	alternative 4, 1, "b 3f", nop
	cbz	xzr, 3f
	nop
3:	ret

	/* This site tells. */
	function late
	alternative 4, 1, "b never", nop
	ret

#ifdef SWITCHED
	.set	NOP, 0xd503201f
	.set	B_12_BYTES, 0x14000003

	function switched
	static_branch key_switched, 0, 3f
	add	x2, x2, #1
	ret
3:	cbnz	xzr, never
	add	x3, x3, #1
	ret

	function switch_key
	adr	x4, switched
	ldr	w5, [x4]
	movz	w6, #(NOP ^ B_12_BYTES) & 0xffff
	movk	w6, #(NOP ^ B_12_BYTES) >> 16, lsl #16
	eor	w5, w5, w6
	str	w5, [x4]
	isb
	ret
#endif

	.section .rodata, "a"
__stop___jump_table:

	.data
	.balign	8
key_on:	.quad	0
key_off: .quad	0
key_switched: .quad 0
