#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Each input counts once, and any number of them need few descriptors.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

cp -R "$fixtures/sort" snap
chmod -R u+w snap
cp snap/sort snap/trace.bin .
read -r _ count _ <snap/truth.txt

# totals INSTRUCTIONS INPUT...
totals() {
	total=$1
	shift
	last="csreport $1 and $(($# - 1)) more"
	csreport --json --elf sort "$@" >out 2>err || fail "$(head -n 5 err)"
	holds ".[0].instructions == $total"
}

totals "$count" trace.bin --save counts
ln -s trace.bin link.bin
tar -cf snap.tar snap
for pair in 'trace.bin trace.bin' 'trace.bin ./trace.bin' 'trace.bin link.bin' 'snap snap/' \
	'counts counts' 'snap.tar snap.tar' 'trace.bin -'; do
	# shellcheck disable=SC2086
	totals "$count" $pair <trace.bin
	has err 'note: .* was given more than once, and counts once'
done
mkdir recording
cp "$fixtures/perf/perf.data" recording/data
totals "$count" recording recording/data --tid 2000

# Two runs of a program can give the same bytes.
cp trace.bin copy.bin
totals $((2 * count)) trace.bin copy.bin
lacks err 'more than once'

# copies FILE NUMBER: that many files, in the folder FILE.copies.
copies() {
	mkdir "$1.copies"
	yes "$1" | head -n "$2" | xargs cat | split -a 4 -b "$(wc -c <"$1")" - "$1.copies/"
}

od -tx1 trace.bin >text
gzip -k trace.bin
cp recording/data perf.data
copies counts 10000
for file in trace.bin text trace.bin.gz snap.tar perf.data; do
	copies $file 300
done
# shellcheck disable=SC3045 # dash, bash and BusyBox all have it.
ulimit -n 256
totals $((10000 * count)) counts.copies/*
for file in trace.bin text trace.bin.gz snap.tar; do
	totals $((300 * count)) "$file.copies"/*
done
totals $((300 * count)) perf.data.copies/* --tid 2000
exits 2 csreport --elf sort text.copies/* -o text.copies/aaln
