#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Modules, live text, names from kallsyms, and code that no file holds.
# shellcheck disable=SC2086 # Options are kept in plain words.
. "${top_srcdir:?}/tests/linux/helpers.sh"

for stack in '' --return-stack; do
	simulate module --levels=kernel $stack
	for place in '' "--modules=$boot/modules" "--kallsyms=$boot/kallsyms"; do
		# With the return stack, a module within a branch of the kernel shows too few addresses.
		[ -n "$place" ] || [ -z "$stack" ] || continue
		judge '' sim/trace.bin --elf "$vmlinux" --elf "$module" ${place:+"$place"}
		right_or_marked
		has ranges ' bm_register_write\+0x'
		lacks ranges 'gap: (missing-code|corrupt)'
	done
	simulate module --perf=per-cpu $thread_ids $stack
	judge -k sim/perf.data --elf "$vmlinux" --elf "$module"
	right_or_marked
	has ranges ' bm_register_write\+0x'
done
simulate module --levels=kernel
judge '' sim/trace.bin --elf "$vmlinux" --kallsyms "$boot/kallsyms"
has ranges 'gap: missing-code at 0x[0-9a-f]+ in .*binfmt_misc'

simulate main --levels=kernel
judge '' sim/trace.bin --raw-image "$live_text" --kallsyms "$boot/kallsyms"
right_or_marked
has ranges ' do_el0_svc\+0x'

for form in trace.bin perf.data; do
	set -- --kallsyms "$boot/kallsyms"
	if [ $form = perf.data ]; then
		simulate generated --perf=per-cpu $thread_ids
		set --
	else
		simulate generated
	fi
	judge -k sim/$form --elf "$vmlinux" "$@"
	right_or_marked
	has ranges 'gap: missing-code at 0x[0-9a-f]+ in \[BPF: bpf_prog_'
	has said 'code that the kernel generated'
done

# The guest lies at the addresses of the program that runs it.
case $machine in
*+el2) ;;
*) exit 0 ;; # There is no KVM.
esac
for options in '' --return-stack "--perf=per-cpu $thread_ids"; do
	simulate guest $options
	[ -f sim/perf.data ] && form=perf.data || form=trace.bin
	judge '' sim/$form --elf "$vmlinux" --elf "$boot/init"
	right_or_marked
	has ranges 'gap: missing-code at 0x400[0-9a-f]{3} in \[KVM guest\]'
	lacks ranges '^0x0*400(0[0-4]|40)[0-9a-f] '
	has ranges ' run_guest\+0x'
done
