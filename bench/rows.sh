# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2154
# The rows of the table for $trace, and their targets.

# use NAME: makes TRACE-long, TRACE-short or TRACE-MIB. Sets $input to the arguments that name
# it, and $size to its size in words.
use() {
	case $1 in
	*-long | *-short)
		kept "$1"
		ln -sfn "$inputs/$1" "$1"
		;;
	*) repeated "${1%-*}" "${1#*-}" ;;
	esac
	input=$1
	[ ! -e "$1/perf.data" ] || input="$1/perf.data --sysroot $1/sysroot"
	[ ! -e "$1/program" ] || input="$1 --elf $1/program"
	size=$(calculate '%.1f MiB' "$(wc -c <"$(trace_file "$1")") / 1048576")
}

# use_either MIB NAME: only cc1 is repeated to time it.
use_either() {
	if [ "$trace" = cc1 ]; then
		use "cc1-$1"
	else
		use "$trace-$2"
	fi
}

# targets CC1 REAL-PROGRAM: sets $target.
targets() {
	case $trace in
	cc1) target=$1 ;;
	sqlite | python | kernel) target=$2 ;;
	*) target= ;;
	esac
}

# opencsd_row ROW: sets its $title, $command and $target.
opencsd_row() {
	case $1 in
	flat) title="flat profile" command="csreport -j 1" && targets 120 90 ;;
	coverage) title=coverage command="cscov -j 1" && targets 120 90 ;;
	graph) title="call graph" command="csreport --call-graph -j 1" && targets 50 40 ;;
	events) title="ordered events" command=events && targets 35 30 ;;
	latency) title=latency command="csreport --latency -j 1" && targets 20 20 ;;
	html) title="HTML report" command="csreport --format=html -j 1" && targets 12 12 ;;
	callgrind) title=callgrind command="csreport --format=callgrind -j 1" target= ;;
	*) return 1 ;;
	esac
	case $trace-$1 in
	sqlite32-flat) target=60 ;;
	firmware-flat) target=30 ;;
	esac
	title="$title, one thread"
}

# These share the runs of OpenCSD, which is slow.
against_opencsd() {
	chosen='' sound=''
	for row in $wanted; do
		! opencsd_row "$row" || chosen="$chosen $row"
	done
	[ -n "$chosen" ] || return 0
	use_either "$mib" long
	side alone "$few" "opencsd_alone $input"
	for row in $chosen; do
		opencsd_row "$row"
		side "$row" "$many" "$command $input"
		! same_work "$title" "$row" alone || sound="$sound $row"
	done
	[ -n "$sound" ] || return 0
	# shellcheck disable=SC2086
	interleave alone $sound
	for row in $sound; do
		opencsd_row "$row"
		speed_row "$title, $size" "$row" "OpenCSD alone" alone ${target:+"$target"}
		[ "$row" != callgrind ] ||
			line "memory, callgrind, $size" "$(calculate '%.1f MiB' "$(least "$row" 2)")" "" "" ""
	done
}

# two_threads WORK RUNS OPTIONS [TARGET]
two_threads() {
	side two "$2" "csreport -j 2 $3 $input"
	side one "$2" "csreport -j 1 $3 $input"
	compare "$1, two threads, $size" two "our one thread" one ${4+"$4"}
}

# against_perf TOOL PERF-COMMAND PERF-OPTIONS TARGET
against_perf() {
	use "$trace-short"
	if ! perf version >/dev/null 2>&1; then
		unmeasured "$1" "perf is missing; install the package linux-perf"
		return
	fi
	side perf "$few" \
		"perf $2 -i $trace-short/perf.data --symfs $trace-short/sysroot --itrace=i1i $3"
	if [ "$(cat perf.count)" = 0 ]; then
		unmeasured "$1" "perf decodes nothing, as when it is built without OpenCSD"
		tail -n 2 perf.errors >&2
		return
	fi
	side tool "$many" "$1 $input"
	compare "$1, perf.data, $size" tool "perf $2" perf "$4"
}

# peak NAME MIB OPTIONS: its count is for one copy of the trace, to show that all were decoded.
peak() {
	use "$trace-$2"
	: >"$1.samples"
	for _ in $(seq "$few"); do
		case $3 in
		"- "*) cat -- "$(trace_file "$input")" | sample "$1" output "csreport $3" ;;
		*) sample "$1" output "csreport $3 $input" ;;
		esac
	done
	mv errors "$1.errors"
	calculate '%.0f\n' "$(instructions csreport <output) / $(cat "$trace-$2/copies")" >"$1.count"
}

# memory_row WORK OPTIONS
memory_row() {
	peak small $(((memory_mib * 100 + 1023) / 1024)) "$2"
	against="ours, $size"
	peak large "$memory_mib" "$2"
	same_work "$1" large small || return 0
	growth_line "$1" "$against"
}

# growth_line WORK AGAINST: of the samples of "large" and "small".
growth_line() {
	large=$(least large 2) small=$(least small 2)
	line "memory, $1, $size" "$(calculate '%.1f MiB' "$large")" "$2" \
		"$(calculate '%.1f MiB' "$small")" "$(calculate %.2f "$large / $small")" \
		"<= 1.2, 128" "$(verdict "$large <= 1.2 * $small && $large < 128")"
}

# recursion_row WORK OPTIONS
recursion_row() {
	for length in short:small long:large; do
		against="ours, ${size-}"
		use "recursive-${length%:*}"
		: >"${length#*:}.samples"
		sample "${length#*:}" /dev/null "csreport -j 1 $2 $input"
	done
	growth_line "$1" "$against"
}

memory_rows() {
	if [ "$trace" = recursive ]; then
		recursion_row "call graph" --call-graph
		recursion_row callgrind --format=callgrind
		return
	fi
	memory_row "flat profile" ""
	memory_row "call graph" --call-graph
	[ "$trace" = cc1 ] || return 0
	use cc1-short
	memory_row "flat from a pipe" "- --elf cc1-short/sysroot/cc1"
	memory_row "flat with --follow" "- --follow --elf cc1-short/sysroot/cc1"
}

# bound_row WORK OPTIONS: the bound lies beyond the end, so that both sides do the same work.
bound_row() {
	side bounded "$many" "csreport -j 1 $2 --to 999999999999i $input"
	side whole "$many" "csreport -j 1 $2 $input"
	compare "$1 with a bound, $size" bounded "ours without" whole 0.67
}

seek_row() {
	use "$trace-$memory_mib"
	# shellcheck disable=SC2086
	seeks $input >seconds || die "seeks $input failed"
	read -r indexing usual slowest <seconds
	line "median seek, $size" "$(calculate '%.4f s' "$usual")" "its index" \
		"$(calculate '%.4f s' "$indexing")" "$(calculate %.0f "$indexing / $usual")"
	line "slowest seek, $size" "$(calculate '%.4f s' "$slowest")" "" "" "" "< 0.05 s" \
		"$(verdict "$slowest < 0.05")"
}

# Where a source is cut, the instructions before its next address are lost: a few in a million.
sources_row() {
	use "$trace-long"
	for count in 1 64; do
		"$top_builddir/bench/interleave" $count <"$(trace_file "$trace-long")" >"$trace-$count.bin"
		side "of-$count" "$many" "csreport -j 1 $trace-$count.bin --elf $trace-long/program"
		calculate '%.4g\n' "$(cat "of-$count.count")" >rounded
		mv rounded "of-$count.count"
	done
	compare "64 sources in one buffer, $size" of-64 "ours, one source" of-1 0.5
}

# Sets $own_rows to those that the trace is for.
introduce() {
	own_rows="flat coverage graph events latency html callgrind threads graph-threads bound"
	for_repeating="report listing opencsd-threads memory"
	case $trace in
	cc1)
		echo "cc1: a compiler on AArch64 hardware. Its 1 MiB of trace is repeated for length."
		own_rows="$own_rows $for_repeating seek"
		;;
	sqlite)
		echo "sqlite: Debian's arm64 SQLite, simulated."
		own_rows="$own_rows sources"
		;;
	python) echo "python: Debian's arm64 Python, simulated." ;;
	kernel) echo "kernel: Debian's Linux 6.1 on the virtual board, recorded by csrecord." ;;
	sqlite32)
		echo "sqlite32: Debian's armhf SQLite, which is T32, simulated."
		own_rows="flat graph events"
		;;
	returns)
		echo "returns: Debian's arm64 SQLite, simulated with the return stack on."
		own_rows="flat graph events"
		;;
	timestamps)
		echo "timestamps: Debian's arm64 SQLite, simulated with a timestamp every 16 cycles or more."
		own_rows="flat graph events"
		;;
	cycles)
		echo "cycles: Debian's arm64 SQLite, simulated with a count every 64 cycles or more."
		own_rows="flat graph events"
		;;
	firmware)
		echo "firmware: Debian's armhf zlib on a simulated Cortex-M7, which traces speculation."
		own_rows="flat graph events"
		;;
	loops)
		echo "loops: simulated tight loops over random data. Only the memory rows repeat it."
		own_rows="flat graph events threads graph-threads $for_repeating"
		;;
	processes)
		echo "processes: four simulated programs on two CPUs, with timestamps. Only the memory"
		echo "rows repeat it. The flat profile with two threads is of CPU 0, to have one source."
		own_rows="flat graph events threads graph-threads bound $for_repeating"
		;;
	recursive)
		echo "recursive: six simulated functions that call each other at random."
		own_rows=memory
		;;
	esac
}

table() {
	introduce
	wanted=
	for row in $rows; do
		! among "$row" "$own_rows" || wanted="$wanted $row"
	done
	line work ours against theirs ratio target met
	against_opencsd
	for row in $wanted; do
		case $row in
		threads)
			use_either $((4 * mib)) long
			[ "$trace" != processes ] || input="--cpu 0 $input"
			two_threads "flat profile" "$many" "" 1.7
			;;
		graph-threads)
			use_either "$mib" long
			two_threads "call graph" "$many" --call-graph 1.7
			;;
		sources) sources_row ;;
		bound)
			use_either "$mib" long
			bound_row "flat profile" ""
			bound_row "call graph" --call-graph
			;;
		seek) seek_row ;;
		report) against_perf csreport report --stdio 200 ;;
		listing) against_perf csdecode script "-F ip,sym" 10 ;;
		opencsd-threads)
			use_either 4 short
			two_threads "OpenCSD engine" "$few" --engine=opencsd
			;;
		memory) memory_rows ;;
		esac
	done
}
