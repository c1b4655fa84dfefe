#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Zooms, searches and sorts the HTML report in Chromium.
# shellcheck source=tests/cli/html_helpers.sh
. "${top_srcdir:?}/tests/cli/html_helpers.sh"

command -v chromium >/dev/null || skip "chromium is not installed"

# cost FUNCTION: its total, with commas as the page writes it.
cost() {
	jq ".functions[] | select(.name == \"$1\").total" graph | with_commas
}

with_commas() {
	sed 's/\([0-9]\)\([0-9]\{3\}\)$/\1,\2/'
}

trace_hostile_program
report --call-graph --json -o graph
report --format=html -o page.html
{
	echo '<script>'
	cat "$top_srcdir/tests/cli/html_driver.js"
	echo '</script>'
} >>page.html

# Chromium's sandbox does not start as root, which is how containers run tests.
HOME=$work run chromium --headless --no-sandbox --disable-gpu --user-data-dir="$work/profile" \
	--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' \
	--window-size=1280,900 --enable-logging=stderr --dump-dom "file://$work/page.html"
lacks err 'Uncaught|Content Security Policy'
sed -n 's/^<html[^>]*>\(.*\)<\/html>$/\1/p' out >seen
mv seen out

holds '.[0] | .error == null and .verdict == "Complete decode" and .planted == 0'
holds ".[0].tip | contains(\"Total: $(cost part_recursion) instructions\")"
holds ".[0].zoomed | startswith(\"part_recursion: $(cost part_recursion) instructions\")"
holds '.[0] | .chosen == "part_recursion" and .at_the_edge == "fibonacci" and .above == "main" and
	.reset == ""'
holds ".[0].matched | startswith(\"Matches: $(cost fibonacci) instructions\")"
holds '.[0] | .filtered == ["fibonacci"] and .opacities[0] < 100 and .opacities[1] == 255'
holds '.[0] | .by_pattern == ["first_step", "second_step"] and .bad_pattern'
holds '.[0] | (.source | contains("<b id=\"planted\">")) and
	(.instructions | test("taken 23[23] of 465")) and (.calls | test("Callers.*part_recursion"))'
equal "the hostile name" "$hostile $hostile" "$(jq -r '.hostile | join(" ")' out)"
holds 'def numbers: map(gsub(","; "") | if . == "inlined" then 0 else tonumber end);
	.[0] | all(.by_calls, .by_total, (.by_total_again | reverse); numbers |
		. == (sort | reverse) and first > last)'
holds ".[0].thread | contains(\"Total: $(wc -l <trace/thread-1001.txt | with_commas) instr\")"
holds '.[0].span | test("^[0-9.]+ .s of [0-9.]+ ms$")'

# The command under the timeline lists that call.
# shellcheck disable=SC2046
run $(jq -r .command out) trace/perf.data --sysroot trace/sysroot --tid 1000
has out '^0x.* part_recursion'
