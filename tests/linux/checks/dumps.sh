#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The last 200 instructions of 60 dumps of 32 KiB, as after a panic.
# shellcheck disable=SC2086 # Options are kept in plain words.
. "${top_srcdir:?}/tests/linux/helpers.sh"

: >all
for i in $(seq 60); do
	set -- --levels=kernel
	[ $((i % 2)) = 0 ] || set -- "$@" --return-stack
	[ $((i % 4)) -lt 2 ] || set -- "$@" $thread_ids
	simulate main --stop=$((200000 + i * 21661)) --wrap=32768 "$@"
	judge '-l 200' sim/trace.bin --elf "$vmlinux"
	holds '.[0] | .decoded == 200 and .wrong == 0'
	cat out >>all
	linuxjudge sim/truth-10.txt <ranges >out
	right_or_marked
done
jq -rs --arg machine "$machine" '"figure: \($machine), last 200 of \(length) dumps: " +
	"\(map(.wrong) | add) wrong, \(map(.marked) | add) marked, " +
	"\(map(select(.marked == 0)) | length) dumps without a mark"' all

# What the whole run settled leaves less open in a short dump.
simulate main --levels=kernel --return-stack
run csdecode sim/trace.bin --elf "$vmlinux" --format=summary
pin=$(grep -o -e '--patches=[^ ]*' out)
simulate main --levels=kernel --return-stack --stop=700000 --wrap=8192
judge '' sim/trace.bin --elf "$vmlinux"
unpinned=$(jq .marked out)
judge '' sim/trace.bin --elf "$vmlinux" "$pin"
right_or_marked
holds ".[0].marked < $unpinned"
lacks said 'pinned'
