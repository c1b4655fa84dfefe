/* SPDX-License-Identifier: BSD-3-Clause */
ENTRY(_text)
PHDRS { all PT_LOAD FLAGS(5); }
SECTIONS {
	. = 0xffff800008000000;
	.head.text : { *(.head.text) } :all
	.text ALIGN(4096) : { *(.text) }
	.init.text : { *(.init.text) }
	.notes : { *(.note.gnu.build-id) }
	.rodata : { *(.rodata) }
}
