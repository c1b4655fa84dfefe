/* SPDX-License-Identifier: BSD-3-Clause */
/* The outline of a kernel module. PLT_FIRST puts the PLT before the code, as Android does. */

	.macro begin name
	.type \name, %function
\name:
	.endm

#ifdef PLT_FIRST
	.section .plt, "ax"
	.byte 0
#endif

	.section .text.hot, "ax"
	.balign ALIGNMENT
	begin probe
	bl schedule
	bl nowhere
	bl rare
	cbz x0, rare
	bl _mcount
	bl neighbour
	b setup
	.size probe, . - probe

	.section .init.text, "ax"
	begin setup
	ret
	.size setup, . - setup

	.section .text.unlikely, "ax"
	.balign 16
	begin rare
#ifdef PLT_FIRST
	adrp x0, rare
#endif
	ret
	.size rare, . - rare

	.section __mcount_loc, "a"
	.quad probe + 16

	.section .modinfo, "a"
	.asciz "vermagic=6.0-t SMP mod_unload aarch64"
