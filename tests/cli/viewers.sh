#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The callgrind and folded formats, against QEMU's addresses, binutils and callgrind_annotate.
# shellcheck source=tests/cli/helpers.sh
. "${top_srcdir:?}/tests/cli/helpers.sh"

# The program's own part of the file "grind" as "cost ADDRESS COUNT FILE:LINE",
# "jump ADDRESS TARGET TAKEN" and "inline NAME FILE:LINE COST".
unpack() {
	awk '
	match($0, /^[a-z]+=\([0-9]+\)/) {
		key = substr($0, 1, index($0, "=") - 1)
		id = (key ~ /ob$/ ? "ob" : key ~ /fn$/ ? "fn" : "fl") substr($0, length(key) + 1, RLENGTH - length(key))
		if (RLENGTH < length)
			names[id] = substr($0, RLENGTH + 2)
		now[key ~ /^f[ie]$/ ? "fl" : key] = names[id]
	}
	now["ob"] !~ /program$/ { next }
	{ gsub(/0x/, "") }
	/^calls=/ {
		getline
		if (sub(/ \(inlined\)$/, "", now["cfn"]))
			print "inline", now["cfn"], now["fl"] ":" $2, $3
		next
	}
	/^j(ump|cnd)=/ { split($1, counts, "[=/]"); to = $2; getline; print "jump", substr($1, 3), to, counts[2]; next }
	/^[0-9a-f]+ / { print "cost", $1, $3, now["fl"] ":" $2 }' grind >unpacked
}

instructions_agree() {
	cat trace/thread-*.txt | awk 'length <= 6' | tally | awk '{ print $2, $1 }' | sort >ran
	awk '$1 == "cost" { print $2, $3 }' unpacked | sort >found
	same ran found
	awk '$1 == "cost" && $4 !~ /:0$/ { print $2, $4 }' unpacked >found
	cut -d ' ' -f 1 found >addresses
	"$tools-addr2line" -e program <addresses | cut -d ' ' -f 1 >lines
	paste -d ' ' addresses lines >expected
	same expected found
}

jumps_agree() {
	"$tools-objdump" -d --no-show-raw-insn -j .text program | awk '
		NR == FNR && />:$/ { inside = substr($2, 1, length($2) - 2) "+" }
		NR == FNR && $2 ~ /^(b|b\..*|b(eq|ne|c[cs]|mi|pl|hi|l[set]|g[et])(\.[nw])?|[ct]bn?z)$/ {
			for (i = 4; i <= NF; i++)
				if (index($i, inside) == 1)
					jumps[substr($1, 1, length($1) - 1) " " $(i - 1)]
		}
		NR == FNR { next }
		(last " " $1) in jumps { taken[last " " $1]++ }
		{ last = $1 }
		END { for (jump in taken) print "jump", jump, taken[jump] }' - trace/thread-*.txt | sort >ran
	grep '^jump' unpacked | sort >found
	same ran found
}

# annotated OPTION: "COST NAME". A function's lines from other files come as entries of their own.
annotated() {
	run callgrind_annotate --auto=no --threshold=100 --show-percs=no "$1" grind
	[ ! -s err ] || fail "callgrind_annotate complains: $(head -n 3 err)"
	sed -n '/file:function/,$s/^ *\([0-9,][0-9,]*\)  [^:]*:/\1 /p' out |
		sed 's/ \[\/.*\]$//; s/ \[???\]$//' | awk -v option="$1" '
		{ cost = $1; gsub(/,/, "", cost); cost += 0; sub(/^[^ ]* /, "") }
		option == "--inclusive=no" { costs[$0] += cost; next }
		cost > costs[$0] { costs[$0] = cost }
		END { for (name in costs) if (costs[name]) print costs[name], name }' |
		sed 's/ \[[^]]* #[0-9]*\]$//' | grep -v '^[0-9]* \[trace\]$' | sort
}

# reported MEMBER: the same from the file "graph".
reported() {
	jq -r "$jq_shown .functions[] | select(.$1 > 0) |
		\"\\(.$1) \\(shown)\\(if .kind == \"inlined\" then \" (inlined)\" else \"\" end)\"" graph | sort
}

annotate_agrees() {
	command -v callgrind_annotate >/dev/null || return 0
	reported self >expected
	annotated --inclusive=no >found
	same expected found
	reported total >expected
	annotated --inclusive=yes >found
	same expected found
	run callgrind_annotate --auto=no --threshold=100 --show-percs=no --tree=caller grind
	awk '/ < .*x\)/ { match($0, /\([0-9,]+x\)/); n = substr($0, RSTART + 1, RLENGTH - 3); gsub(/,/, "", n); calls += n }
	     / \*  / { sub(/^[^:]*:/, ""); if (calls) print $1, calls; calls = 0 }' out |
		grep -E '^(fibonacci|is_odd|leaf|on_signal|first_step) ' | sort >found
	awk '{ calls[$2] += $3 } END { for (name in calls) print name, calls[name] }' trace/output.txt |
		grep -E '^(fibonacci|is_odd|leaf|on_signal|first_step) ' | sort >expected
	same expected found
}

# Frames of one name are one to a flame graph, so only names that are unique can be compared.
folded_agrees() {
	equal "repeated stacks" 0 "$(sed 's/ [0-9]*$//' folded | sort | uniq -d | wc -l)"
	equal "folded instructions" "$(jq .instructions graph)" "$(awk '{ n += $NF } END { print n }' folded)"
	jq -r "$jq_shown"'.functions | group_by(shown)[] | select(length == 1)[0] | select(.total > 0) |
		"\(shown);\(.self);\(.total)"' graph | sort >expected
	awk -F ';' 'NR == FNR { unique[$1]; next }
		{
			cost = $0; sub(/.* /, "", cost); sub(/ [0-9]*$/, "")
			self[$NF] += cost
			for (i = 2; i <= NF; i++)
				if (seen[$i] != FNR) { seen[$i] = FNR; total[$i] += cost }
		}
		END { for (name in unique) print name ";" self[name] + 0 ";" total[name] }' expected folded |
		sort >found
	same expected found
}

report() {
	set -- csreport trace/perf.data --sysroot trace/sysroot "$@"
	run "$@" --call-graph --json -o graph
	run "$@" --format=callgrind -o grind
	run "$@" --format=folded -o folded
	folded_agrees
	unpack
}

simulate() {
	rm -rf trace
	run "$TRACESIM" --perf=per-cpu --cpus=2 --sysroot="/usr/$tools" -o trace ./program
}

source=$top_srcdir/tests/programs/calls.c
for tools in $a32 $a64; do
	"$tools-gcc" -O2 -g -no-pie "$source" -o program
	simulate
	report
	instructions_agree
	jumps_agree
	has grind '^desc: Decode: complete'
	has folded '^program;.*;main;part_inlining;outer;inner;leaf [0-9]+$'
	has unpacked "^inline inner .*calls.c:$(grep -n 'return inner(' "$source" | cut -d : -f 1) "
	lacks grind '^jf[in]=.* '
done
annotate_agrees
report --no-inline
annotate_agrees
instructions_agree
lacks grind inlined
has folded ';main;part_inlining;leaf [0-9]+$'

run csreport trace/perf.data --sysroot trace/sysroot --function part_recursion --format=callgrind
equal "summary" "summary: $(jq '.functions[] | select(.name == "part_recursion").total' graph)" \
	"$(grep '^summary' out)"
lacks out ' main$'

# Without the libraries, the file itself must say that it is not the whole story.
run csreport trace/perf.data --elf program --format=callgrind
has out '^desc: Decode: INCOMPLETE.*missing-code'

mkdir debug
"$tools-objcopy" --only-keep-debug program debug/program.debug
"$tools-strip" trace/sysroot/usr/bin/program
run csreport trace/perf.data --sysroot trace/sysroot --symdir debug --format=folded
has out ';main;part_inlining;outer;inner;leaf [0-9]+$'

# Names that would be syntax.
"$tools-objcopy" --redefine-sym "fibonacci=$(printf '(1) a;b\nfn=c 12')" --redefine-sym 'leaf= ' \
	program trace/sysroot/usr/bin/program
run csreport trace/perf.data --sysroot trace/sysroot --format=folded
has out ';part_recursion;\(1\) a:b\?fn=c_12 [0-9]+$'
lacks out '^fn='
run csreport trace/perf.data --sysroot trace/sysroot --format=callgrind
has out 'fn=\([0-9]+\) \(1\) a;b\?fn=c 12$'
lacks out '^fn=c|=\([0-9]+\) +$'

command -v callgrind_annotate >/dev/null || skip "callgrind_annotate (valgrind) is not installed"
