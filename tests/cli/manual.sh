#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# --help, the man pages, bash completion and the manual's links agree with the product.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

long_options() {
	sed 's/\\-/-/g' "$@" | grep -oE -- '--[a-z][a-z-]*' | sort -u
}

# accepted SOURCE...: the long options in their tables for getopt.
accepted() {
	(cd "$top_srcdir/tools" && sed -n 's/.*{ "\([a-z-]*\)", [a-z]*_argument.*/--\1/p' "$@") | sort -u
}

# completes WORD...: what bash offers for the last.
completes() {
	bash -c '. "$0"
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
		_tracecs "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
		printf "%s\n" "${COMPREPLY[@]}"' "$top_srcdir/completion/csreport" "$@"
}

for tool in csrecord csdecode csreport cscov; do
	case $tool in
	csrecord) accepted record_options.c ;;
	csreport) accepted options.c $tool.c ;;
	cscov) accepted options.c $tool.c | grep -Ev -- '--(diff|baseline-)' ;;
	csdecode) accepted options.c $tool.c | grep -Ev -- '--(diff|baseline-|save)' ;;
	esac >options
	last="$tool --help"
	$tool --help >help
	has help '^Examples:'
	lacks help '.{81}'
	long_options help >in-help
	same options in-help
	completes $tool -- >offered
	same options offered
	sed -n '/^\.SH OPTIONS/,/^\.SH EXIT/p' "$top_builddir/man/$tool.1" | grep -A 1 '^\.T[PQ]' |
		long_options >in-page
	same options in-page
done

equal formats 'call-graph callgrind' "$(completes csreport --format = call | xargs)"
equal formats 'summary annotate lcov cobertura html' "$(completes cscov --format = | xargs)"
equal cores 'hikey620 hikey960' "$(completes csdecode --core hik | xargs)"
equal keys 'cpu,symbol' "$(completes csreport --sort cpu,sy)"
[ -z "$(completes csrecord -- --)" ] || fail "the command's options were completed as csrecord's"

for page in "$top_builddir"/man/*.[13]; do
	run groff -man -ww -z -Tutf8 "$page"
	lacks err .
	lacks "$page" '@[A-Z]+@'
done
page=$top_builddir/man/libtracecs.3
for header in "$top_srcdir"/include/tracecs/*.h; do
	has "$page" "<tracecs/${header##*/}>"
done
grep -rhoE '\<tcs_[a-z_]+' "$page" "$top_srcdir/docs" --include='*.md' --include='*.3' | sort -u |
	while read -r name; do
		grep -rqw "$name" "$top_srcdir/include" || fail "the manual names $name; no header does"
	done

run "$top_srcdir/scripts/reference"
same "$top_srcdir/docs/reference.md" out

for page in "$top_srcdir/README.md" "$top_srcdir"/docs/*.md; do
	last=$page
	[ "${page##*/}" = README.md ] || has "$top_srcdir/README.md" "\(docs/${page##*/}\)"
	grep -oE '\]\([^):]+\)' "$page" | sed 's/^](//; s/)$//' | while IFS='#' read -r path anchor; do
		target=${page%/*}/${path:-${page##*/}}
		[ -e "$target" ] || fail "$path is not there"
		[ -z "$anchor" ] || sed -n 's/^#* //p' "$target" | tr 'A-Z ' a-z- | tr -cd 'a-z0-9_\n-' |
			grep -qx -- "$anchor" || fail "$path has no heading $anchor"
	done
done
