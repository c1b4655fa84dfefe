# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=sh
# shellcheck source=tests/cli/helpers.sh
. "${top_srcdir:?}/tests/cli/helpers.sh"

# The profile in out, as lines of "COUNT LABELS FRAME..." with the innermost NAME:LINE first.
# An inlined frame ends in a star.
samples() {
	gzip -t <out || fail "the profile is not gzip"
	gzip -dc <out | od -An -v -tu1 | awk '
	function varint(    value, scale) {
		for (scale = 1; byte[at] >= 128; scale *= 128)
			value += (byte[at++] - 128) * scale
		return value + byte[at++] * scale
	}
	# Fills field[] with numbers, and for nested parts with lists of "START END".
	function message(start, end, field,    key, size) {
		split("", field)
		for (at = start + 0; at < end + 0;) {
			key = varint()
			if (key % 8 == 0) {
				field[key / 8] = varint()
				continue
			}
			size = varint()
			field[(key - 2) / 8, ++field[(key - 2) / 8]] = at " " at + size
			at += size
		}
		if (at != end + 0)
			exit 1
	}
	function part(bounds, field,    b) { split(bounds, b); message(b[1], b[2], field) }
	{ for (i = 1; i <= NF; i++) byte[total++] = $i + 0 }
	END {
		message(0, total, top)
		for (i = 1; i <= top[6]; i++) {
			split(top[6, i], b)
			for (at = b[1] + 0; at < b[2] + 0; at++)
				text[i - 1] = text[i - 1] sprintf("%c", byte[at])
		}
		for (i = 1; i <= top[5]; i++) {
			part(top[5, i], one)
			name[one[1]] = text[one[2]]
			gsub(/ /, "_", name[one[1]])
		}
		for (i = 1; i <= top[4]; i++) {
			part(top[4, i], one)
			for (j = 1; j <= one[4]; j++) {
				part(one[4, j], line)
				place[one[1]] = place[one[1]] " " name[line[1]] ":" line[2] + 0 (j < one[4] ? "*" : "")
			}
		}
		for (i = 1; i <= top[2]; i++) {
			part(top[2, i], one)
			at = one[2, 1] + 0
			printf "%d ", varint()
			for (j = 1; j <= one[3]; j++) {
				part(one[3, j], label)
				printf "%s=%s,", text[label[1]], label[2] ? text[label[2]] : label[3] + 0
			}
			split(one[1, 1], b)
			for (at = b[1] + 0; at < b[2] + 0;)
				printf "%s", place[varint()]
			print ""
		}
	}' >samples || fail "the profile is not well formed"
}
