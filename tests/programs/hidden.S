/* SPDX-License-Identifier: BSD-3-Clause */
/* Functions that only a trace can find: the code before each one seems to run into it. */
#ifdef __aarch64__
#define PUSH str x30, [sp, #-16]!
#define POP ldr x30, [sp], #16
#define RETURN ret
#define CALL(name) ldr x16, =name; blr x16
#define JUMP(name) ldr x16, =name; br x16
#define WORK add x1, x1, #1
#define EXIT mov x0, #0; mov x8, #93; svc #0
#else
	.syntax unified
#ifdef __thumb__
	.thumb
#endif
#define PUSH push {r4, lr}
#define POP pop {r4, lr}
#define RETURN bx lr
#define CALL(name) ldr r3, =name; blx r3
#define JUMP(name) ldr r3, =name; bx r3
#define WORK add r1, r1, #1
#define EXIT mov r0, #0; mov r7, #1; svc #0
#endif

	.macro function name
	WORK
	.type \name, %function
\name:
	.endm

	.global _start
	.type _start, %function
_start:
	bl forwards
	CALL(late)
	bl forwards
	EXIT
	beq _start

	/* It seems to be part of _start, which is on the stack when it is jumped to. */
	function jumped_to
	PUSH
	CALL(early)
	POP
	RETURN

	.type forwards, %function
forwards:
	WORK
	JUMP(jumped_to)

	/* A branch that never runs seems to make one function of these. */
	beq 1f
	function early
	WORK
	RETURN

	function late
	PUSH
	CALL(early)
	WORK
	CALL(last)
	WORK
	POP
	RETURN

	function last
	WORK
1:	RETURN
