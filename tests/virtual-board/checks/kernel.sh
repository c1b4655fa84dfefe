# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh
# --kcore has all the kernel's code that runs: modules, and the trampoline of page-table isolation.
# Machines: 6.1-hikey960 6.12-hikey620
. "${top_srcdir:?}/tests/virtual-board/helpers.sh"

boot
run board 'dmesg | grep -i "isolation"'
has out 'Kernel page table isolation'

record -a -u -k --kcore --bundle code --drain-every 10 -- handover 5 100
take code
decode perf.data --sysroot code
is_what_was_traced
is_complete || fail "the report is incomplete: $(jq -c .health report)"
figure "-a -u -k --kcore: $(jq .instructions report) instructions"
decoding csreport --json perf.data --sysroot code
for name in tramp_vectors tramp_exit etm4_disable_hw; do
	holds "any(.[0].functions[]; .name == \"$name\")"
done
holds 'any(.[0].functions[]; .object == "[vdso]")'
