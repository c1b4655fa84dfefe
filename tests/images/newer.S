/* SPDX-License-Identifier: BSD-3-Clause */
/* A64 instructions that Capstone 4 lacks, and every kind of direct branch. */
	.arch armv8.8-a
	.irp name, paciasp, pacibsp, autiasp, autibsp, paciaz, pacibz, autiaz, autibz, xpaclri
	\name
	.endr
	.irp name, pacia1716, pacib1716, autia1716, autib1716, retaa, retab, eretaa, eretab
	\name
	.endr
	.irp name, bti, "bti c", "bti j", "bti jc", esb, csdb, sb, ssbb, pssbb, "psb csync", "tsb csync"
	\name
	.endr
	.irp name, braa, brab, blraa, blrab, pacia, pacib, pacda, pacdb, autia, autib, autda, autdb
	\name x1, x2
	\name x30, sp
	.endr
	.irp name, braaz, brabz, blraaz, blrabz, paciza, pacdzb, autizb, autdza, xpaci, xpacd
	\name x17
	.endr
	pacga x1, x2, sp
	ldraa x1, [x2]
	ldrab x1, [sp, #-4096]!
	ldraa xzr, [x2, #4088]
	.macro atomic name
	\name x1, x2, [sp]
	\name w1, wzr, [x3]
	\name\()b wzr, w2, [x3]
	\name\()h w1, w2, [x3]
	.endm
	.irp name, cas, swp, ldadd, ldclr, ldeor, ldset, ldsmax, ldsmin, ldumax, ldumin
	atomic \name
	atomic \name\()a
	atomic \name\()l
	atomic \name\()al
	.endr
	caspa x0, x1, x2, x3, [x4]
	caspl w30, wzr, w2, w3, [sp]
	ldapr x1, [x2]
	ldaprb w1, [sp]
	udf #7
back:
	.irp target, back, ahead
	b \target
	bl \target
	b.ne \target
	bc.eq \target
	cbz x1, \target
	cbnz w2, \target
	.endr
ahead:
	ret
