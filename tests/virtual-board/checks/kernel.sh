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
is_complete
figure "-a -u -k --kcore: $(instructions) instructions"
decoding csreport --json perf.data --sysroot code
for name in tramp_vectors tramp_exit etm4_disable_hw; do
	holds "any(.[0].functions[]; .name == \"$name\")"
done
holds 'any(.[0].functions[]; .object == "[vdso]")'

# perf reads the copy too, with a module that is loaded on the way.
record -k --kcore --per-task --drain-every 10 -C 2 -- taskset -c 2 modprobe failover
decode perf.data
has perf.data/kcore_dir/modules '^failover '
run perf script --show-mmap-events --itrace=Zi1i -F ip
has out 'MMAP2? -1/0: .*kallsyms._s?text'
has out 'MMAP2? -1/0: .* /lib/modules/.*/coresight-tmc.ko$'
has out 'MMAP2? -1/0: .* /lib/modules/.*/failover.ko$'

# One function of the kernel's. A second recording moves the folder aside.
record -k --kcore -a --filter pipe_write -- handover 5 100
decode perf.data
is_what_was_traced
decoding csreport --json
holds '[.[0].functions[].name] == ["pipe_write"]'
run board 'csrecord -k --kcore -- true && csrecord -- true && ls perf.data.old/kcore_dir'
has out '^kcore$'
