#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Simulated perf.data decodes to what QEMU ran, thread by thread, with our tools and with perf.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

command -v perf >/dev/null || fail "perf is missing: install the package linux-perf"
# Keeps out the user's build ID cache and perf configuration.
export HOME="$work"
threads=$fixtures/threads/threads
sort=$fixtures/sort/sort

# record TRACESIM-ARGUMENT...
record() {
	echo "$*"
	recorded="tracesim $*"
	rm -rf trace
	"$TRACESIM" -o trace --sysroot=/usr/$a64 --cpus=2 --slice=1500 "$@"
	cut -d ' ' -f 1-3 trace/order.txt | by_thread >truth
}

# Groups lines of "PID TID ADDRESS", keeping each thread's order.
by_thread() {
	sort -s -k2,2n
}

# The instructions of the JSON listing in out, as such lines. jq would take most of the test's time.
instructions() {
	awk '
	function member(name) {
		if (!match($0, "\"" name "\":\"?(0x)?[0-9a-f]+"))
			return "none"
		value = substr($0, RSTART, RLENGTH)
		sub(/.*[:"x]/, "", value)
		return value
	}
	/"type":"insn"/ { print member("pid"), member("tid"), member("address") }' out
}

# ours TOOL [OPTION]...
ours() {
	run "$@" trace/perf.data --sysroot trace/sysroot
	last="$recorded; $last"
}

perf_agrees() {
	run perf script -i trace/perf.data --symfs trace/sysroot --itrace=i1i -F pid,tid,ip
	last="$recorded; $last"
	tr / ' ' <out | awk '{ print $1, $2, $3 }' | by_thread >from-perf
	same truth from-perf
}

# counts_agree COUNTS-FILE, with the report in out.
counts_agree() {
	awk '{ sub(/.*\//, "", $4); print $1, $3, $4 }' "$1" | sort -k1,1nr -k2 >true-counts
	counts_by '.command + " " + (.object | sub(".*/"; ""))' >counts
	same true-counts counts
}

# we_agree [OPTION]...
we_agree() {
	for engine in auto opencsd; do
		ours csdecode --json --engine=$engine "$@"
		lacks out '"suspect"|"reason":"(missing-code|corrupt|no-path)'
		instructions | by_thread >decoded
		same truth decoded
		ours csreport --json --sort=command,object --engine=$engine "$@"
		counts_agree trace/counts.txt
	done
}

# The main thread ran on both CPUs, and comes out in order when it is asked for alone.
follows_migration() {
	equal "CPUs of thread 1000" 2 "$(awk '$2 == 1000 { print $4 }' trace/order.txt | sort -u | wc -l)"
	ours csdecode --tid 1000
	addresses >decoded
	same trace/thread-1000.txt decoded
}

timestamps() {
	ours csdecode --json "$@"
	grep '"type":"timestamp"' out >stamps || fail "no timestamps"
	mv stamps out
}

programs=$top_srcdir/tests/programs
$a64-gcc -O1 -fPIE -pie "$programs/plugin_host.c" -o host -ldl
$a64-gcc -O1 -fPIC -shared "$programs/plugin.c" -o anywhere.so
# The loader puts a library where it was linked, if there is room.
$a64-gcc -O1 -fPIC -shared -Wl,-Ttext-segment=0x70000000 "$programs/plugin.c" -o first.so
$a64-gcc -O1 -fPIC -shared -Wl,-Ttext-segment=0x70000000 -DDIGITS "$programs/plugin.c" -o second.so

# Threads and a dynamically linked process.
record --perf=per-thread "$threads" --and ./host ./anywhere.so
for object in ld-linux-aarch64.so.1 libc.so.6 anywhere.so; do
	has trace/counts.txt " 2000 host /.*/$object"
done
perf_agrees
we_agree --strict
follows_migration

record --perf=per-cpu "$threads" --and ./host ./anywhere.so
perf_agrees
we_agree --strict
follows_migration
timestamps
holds 'all(has("ns") | not)'
ours csreport --quiet
lacks err warning

# Two programs at one address. perf mixes them up if they run into one sink at the same time.
record --perf=per-cpu --cpus=1 "$threads" --and "$sort"
perf_agrees
we_agree --strict

record --perf=per-cpu --cpus=4 --virtual-time --return-stack "$threads" --and "$sort"
we_agree --strict
timestamps
holds 'all(.ns == 1000000007 + 40 * .ticks)'

# An address that is used again, after dlclose and after exec.
record --perf=per-cpu --virtual-time ./host ./first.so ./second.so
equal "pages of the two libraries" 0x70000 "$(cut -c 1-7 trace/output.txt | sort -u)"
we_agree --strict
ours csreport --quiet
lacks err warning
# Without times, only what ran at that address while it changed is in doubt.
record --perf=per-cpu ./host ./first.so ./second.so
we_agree --strict
record --perf=per-cpu --slice=0 ./host ./first.so ./second.so
ours csreport --json --sort=object
has err 'warning.*suspect.*same addresses'
holds '.[0] | (.health.complete | not) and
	all(.functions[]; (.suspect // 0) == (if .object | test("first|second") then .self else 0 end))'

record --perf=per-cpu --virtual-time "$threads" --exec "$sort"
we_agree --strict
# Without times, only the fragment that follows the exec's record is in doubt.
record --perf=per-thread "$threads" --exec "$sort"
ours csdecode --json
instructions | by_thread >decoded
same truth decoded
has err 'warning: 345 ranges are suspect .first in sort.'

# One CPU's threads come in the order in which they ran.
record --perf=per-cpu --cpus=1 "$threads" --and "$sort"
ours csdecode --json
cut -d ' ' -f 1-3 trace/order.txt >ran
instructions >decoded
same ran decoded
# Across CPUs, nothing is later than the distance between timestamps: 2000 cycles of 40 ns.
record --perf=per-cpu --cpus=3 --slice=10000 "$threads" --and "$sort"
ours csdecode --json
equal "instructions in time order" "$(grep -c '' trace/order.txt)" "$(instructions | awk '
	NR == FNR { time[$2, ran[$2]++] = $5; next }
	{ now = time[$2, seen[$2]++]; if (now > latest) latest = now }
	latest - now <= 2200 * 40 { timely++ }
	END { print timely }' trace/order.txt -)"

ours csreport --json --sort=command,object --pid 2000
grep ' 2000 ' trace/counts.txt >one-process
counts_agree one-process
timestamps --clock-hz 25000000
holds 'all(.ns == 40 * .ticks)'

run sh -c 'cd trace && csreport --json --sort=command,object --sysroot sysroot'
counts_agree trace/counts.txt
run sh -c 'cat trace/perf.data | csreport --json --sort=command,object --sysroot trace/sysroot -'
counts_agree trace/counts.txt

# A killed recorder writes neither the size of the records nor the features after them.
records_end=$(od -An -tu8 -j40 -N16 trace/perf.data | awk '{ print $1 + $2 }')
truncate -s "$records_end" trace/perf.data
dd if=/dev/zero of=trace/perf.data bs=8 seek=6 count=1 conv=notrunc status=none
ours csreport --json --sort=command,object
has err 'warning: .*did not finish'
counts_agree trace/counts.txt

# A dynamically linked 32-bit program.
$a32-gcc -O1 -fPIE -pie "$programs/plugin_host.c" -o host32 -ldl
$a32-gcc -O1 -fPIC -shared "$programs/plugin.c" -o plugin32.so
record --perf=per-cpu --sysroot=/usr/$a32 ./host32 ./plugin32.so
has trace/counts.txt ' host32 /.*/libc.so.6'
ours csreport --json --strict --sort=command,object
counts_agree trace/counts.txt

# Truncated fragments.
for mode in per-thread per-cpu; do
	record --perf=$mode --slice=3000 --wrap=256 --sync-period=64 "$threads"
	perf_agrees
	has err 'AUX data lost'
	we_agree
	ours csdecode --json
	has out '"type":"gap"'
	exits 3 csreport --strict trace/perf.data --sysroot trace/sysroot
done

# Other hardware, and forms that perf 6.1 cannot read.
# Linux: cs_etm__init_pid_fmt() in tools/perf/util/cs-etm.c has the rule for VMIDs.
for options in '--ete --unformatted' --vmids; do
	# shellcheck disable=SC2086
	record --perf=per-cpu $options "$threads"
	perf_agrees
	we_agree --strict
done
for options in --hardware-ids '--hardware-ids --ete --unformatted' --pipe; do
	for mode in per-thread per-cpu; do
		# shellcheck disable=SC2086
		record --perf=$mode $options "$threads"
		we_agree --strict
	done
done
run sh -c 'cat trace/perf.data | csdecode --json --sysroot trace/sysroot -'
instructions | by_thread >decoded
same truth decoded

# The fixture, whose programs are not at their recorded paths.
run csreport --json --strict --sort=command,object "$fixtures/perf/perf.data" --symdir "$fixtures"
counts_agree "$fixtures/perf/counts.txt"
while read -r tid _ hash; do
	run csdecode --tid "$tid" "$fixtures/perf/perf.data" --symdir "$fixtures"
	equal "thread $tid" "$hash" "$(addresses | digest)"
done <"$fixtures/perf/truth.txt"
