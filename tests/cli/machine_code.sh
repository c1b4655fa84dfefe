# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2016,SC2154
# What objdump and the simulator's truth say of a program, without the library.

# disassemble TOOLS ELF: writes "ADDRESS NEXT insn|data FUNCTION MNEMONIC OPERANDS" to the file code.
disassemble() {
	"$1-objdump" -dz "$2" | awk -F '\t' "$awk_hex"'
	/^[0-9a-f]+ <.*>:$/ { name = $0; gsub(/^.*<|>:$/, "", name) }
	/^ *[0-9a-f]+:\t/ {
		gsub(/[ :]/, "", $1)
		gsub(/ /, "", $2)
		printf "%s %x %s %s %s %s\n", $1, hex($1) + length($2) / 2,
		    $3 ~ /^\.(word|short|byte)/ ? "data" : "insn", name, $3, $4
	}' >code
}

# true_branches TRUTH [EVENTS]: "FROM TO" each time that the next instruction was not the following
# one. TO is 0 where the trace goes off or an exception returns.
true_branches() {
	awk '
	function step(to) {
		if (count in instead)
			to = instead[count]
		if (count && to "" != following[last] "")
			print last, to
	}
	FILENAME == "code" { following[$1] = $2; if ($5 ~ /^(ret|bx|pop)$/) returns[$1]; next }
	NF > 1 {
		if (!($1 in instead) && $2 ~ /^(exception|exception-return|trace-on)$/)
			instead[$1] = $2 == "exception" ? $4 : 0
		next
	}
	{ step($1); last = $1 ""; count++ }
	END { if (last in returns) step(0) }' code "${2-/dev/null}" "$1"
}

# build TOOLS PROGRAM ELF GCC-OPTION...: linked dynamically, so that there is little to disassemble.
build() {
	compiler=$1-gcc source=$top_srcdir/tests/programs/$2.c
	shift 2
	"$compiler" -O2 -fno-pie -no-pie "$source" -o "$@"
}
