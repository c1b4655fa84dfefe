# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2154
# Makes the benchmark's inputs. Each is a folder: a snapshot, or perf.data with its sysroot.
# make_TRACE_long and make_TRACE_short fill the current folder, which is then kept.

# shellcheck source=tests/cli/cc1_image.sh
. "$top_srcdir/tests/cli/cc1_image.sh"
# shellcheck source=tests/cli/perf_writer.sh
. "$top_srcdir/tests/cli/perf_writer.sh"

a64=aarch64-linux-gnu
cc1=${TRACECS_CAPTURES-$top_srcdir/../shared/captures}/snapshots/bugfix-exact-match
endless=1000000000 # rounds: the simulator stops the programs
short_process=2300000 # instructions of each, for about 1 MiB in all

# kept NAME: makes $inputs/NAME, unless it is there and its recipe has not changed.
kept() {
	recipe=$(cd "$top_srcdir" &&
				cat bench/*inputs.sh tests/cli/cc1_image.sh tests/programs/bench* tests/sim/*.[ch] | cksum)
	if [ "$(cat "$inputs/$1/recipe" 2>/dev/null)" != "$recipe" ]; then
		echo "making $inputs/$1" >&2
		rm -rf "${inputs:?}/$1"
		mkdir "$inputs/$1"
		(
			cd "$inputs/$1" || exit
			"make_$(echo "$1" | tr - _)"
		)
		echo "$recipe" >"$inputs/$1/recipe"
	fi
}

# Each program has its own addresses, so that OpenCSD and perf need not tell processes apart.
compile() {
	address=$((0x400000))
	for program; do
		$a64-gcc -static -O2 "-Wl,-Ttext-segment=0x$(hex $address)" \
			"$top_srcdir/tests/programs/bench_$program.c" -o "$program"
		address=$((address + 0x100000))
	done
}

# simulate INSTRUCTIONS OPTION... PROGRAM...: the limit is for each program.
simulate() {
	limit=$1
	shift
	"$top_builddir/tests/tracesim" --fast --slice=1000000 --max-instructions="$limit" -o . "$@"
}

# Runs with different seeds are joined, since the simulator holds all of a run in memory.
make_loops_long() {
	compile loops
	for seed in 1 2 3 4 5; do
		simulate 64000000 --seed=$seed ./loops $seed $endless
		cat trace.bin >>joined.bin
	done
	mv joined.bin trace.bin
}

make_loops_short() {
	compile loops
	simulate 20000000 --perf=per-thread ./loops 1 $endless
}

make_recursive_short() {
	compile recursive
	simulate 20000000 ./recursive 1 $endless
}

make_recursive_long() {
	compile recursive
	simulate 200000000 ./recursive 1 $endless
}

# processes INSTRUCTIONS [OPTION]...
processes() {
	compile loops patterns records tree
	simulate "$@" --perf=per-cpu --virtual-time --cpus=2 ./loops 1 $endless \
		--and ./patterns 2 $endless --and ./records 3 $endless --and ./tree 4 $endless
}

make_processes_long() {
	processes 45000000
}

make_processes_short() {
	processes $short_process
}

# file_form RECORDS TRACE: the least that perf 6.1 takes as a file. TRACE is thread 7's, on CPU 0.
file_form() {
	records=$(wc -c <"$1") bytes=$(wc -c <"$2")
	auxtrace=$((256 + records))
	end=$((auxtrace + 48 + bytes))
	printf PERFILE2
	numbers 8 68 90 70 90 100 "$(hex $((end - 256)))" 0 0 40000 0 0 0 # with feature 18
	numbers 8 1 8000000008 0 1 10087 0 && numbers 88 40000 && numbers 8 68 8 # an ID, its event
	cat "$1"
	{ numbers 8 "$(hex "$bytes")" 0 0 && numbers 4 0 7 0 0; } | record 71 0
	cat "$2"
	numbers 8 "$(hex $((end + 16)))" 18 1 "$(hex $auxtrace)" 30 # the index
}

# All of the capture's trace is from its second unit.
make_cc1_short() {
	mkdir sysroot
	link_cc1 "$cc1" sysroot/cc1
	tr -d '\r' <"$cc1/etm_1.ini" | sed 's/(.*)//' >etm.ini
	{
		{ numbers 8 3 1 && numbers 4 1 8 0 0 && etm4 0 etm.ini; } | record 70 0
		thread 7 7 cc1
		mapping 7 400000 "$(hex "$(wc -c <sysroot/cc1)")" /cc1
		numbers 8 0 "$(hex "$(wc -c <"$cc1/cstrace.bin")")" 0 | record 11 0
	} >records
	file_form records "$cc1/cstrace.bin" >perf.data
	rm body cc1.* etm.ini records
}

# trace_file FOLDER
trace_file() {
	if [ -f "$1/perf.data" ]; then
				echo "$1/perf.data"
	elif [ -d "$1/perf.data" ]; then
		echo "$1/perf.data/data"
	else
		echo "$1/$(tr -d '\r' <"$1/trace.ini" | sed -n 's/^file=//p')"
	fi
}

# copies_for FOLDER MIB: how many of its trace make that much.
copies_for() {
	bytes=$(wc -c <"$(trace_file "$1")")
	echo $(((($2 << 20) + bytes - 1) / bytes))
}

# repeat_snapshot FOLDER MIB
repeat_snapshot() {
	cp -R "$1/." .
	chmod -R u+w .
	copies_for "$@" >copies
	original=$(trace_file "$1")
	for _ in $(seq "$(cat copies)"); do
		cat "$original"
	done >"$(trace_file .)"
}

# repeated TRACE MIB: makes the temporary input $work/TRACE-MIB, unless it is there. Its file
# "copies" says how often it holds the trace.
repeated() (
	[ ! -d "$work/$1-$2" ] || exit 0
	mkdir "$work/$1-$2"
	cd "$work/$1-$2" || exit
	case $1 in
	cc1)
		repeat_snapshot "$cc1" "$2"
		;;
	loops)
		kept loops-long
		repeat_snapshot "$inputs/loops-long" "$2"
		;;
	processes)
		kept processes-short
		# A little more, since the file's headers are not repeated.
		copies_for "$inputs/processes-short" $(($2 * 101 / 100)) >copies
		processes $short_process --copies="$(cat copies)"
		;;
	esac
)
