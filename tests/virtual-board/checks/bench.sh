# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2016
# Leaves the benchmark's trace of the kernel in $BENCH_OUTPUT. It names no machine, so it runs only
# when it is asked for.
. "${top_srcdir:?}/tests/virtual-board/helpers.sh"

boot
use_cpus 0
# The limit counts the copy of the kernel too, which takes 16 MiB.
run board 'csrecord -k --kcore -C 0 --max-size 52M --drain-every 1ms -- sh -c "while :; do
	mkdir d; cp /init d; ls -lR /sys/class/net/ d | sort >d/list; cat /proc/self/maps /proc/meminfo |
	wc >d/words; dd if=/dev/zero of=d/zeros bs=1k count=50; ps >d/ps; rm -r d; done 2>/dev/null &
	while [ \$(stat -c %s perf.data/data) -lt 33600000 ]; do usleep 5000; done; kill \$!"'
take perf.data
run csreport --json perf.data
holds '.[0].instructions > 50000000'
mv perf.data "${BENCH_OUTPUT:?}"
