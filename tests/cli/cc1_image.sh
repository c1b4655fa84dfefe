# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh disable=SC2154

# link_cc1 SNAPSHOT OUTPUT: an ELF file with the capture's memory dumps. Its first page is at 0x400000.
link_cc1() {
	tr -d '\r' <"$1/cpu_1.ini" | sed -n 's/^file=//p; s/^address=//p' |
		while read -r file && read -r address; do
			printf '.section .at%s, "ax"\n.incbin "%s"\n' "$address" "$1/$file" >>cc1.s
			echo "SECTIONS { .at$address $address : { *(.at$address) } }" >>cc1.ld
		done
	"$a64-as" cc1.s -o cc1.o
	"$a64-ld" -T cc1.ld -e 0x400200 cc1.o -o "$2"
}
