#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# cscov --format=html replaces only its own pages, and no source's name becomes markup.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

pages() {
	exits "$1" cscov "$fixtures/sort" --elf "$fixtures/sort/sort" --format=html -o "$2" \
		--source-map "$built=$fixtures/sort"
}

contents() {
	find "$1" -type f -exec sha256sum {} + | sort
}

# spares FOLDER FILE
spares() {
	contents "$1" >before
	pages 2 "$1"
	has err "$2 was not written by cscov"
	contents "$1" >after
	same before after
}

run cscov "$fixtures/sort" --elf "$fixtures/sort/sort" --format=lcov -o sort.info
built=$(dirname "$(sed -n 's/^SF://p' sort.info)")

# Beside the user's files, and again over its own.
mkdir own
echo mine >own/notes.txt
pages 0 own
page=$(cd own && find . -name sort.c.gcov.html | cut -c 3-)
has "own/$page" insertion_sort
sed -i s/insertion_sort/stale/ "own/$page"
pages 0 own
lacks "own/$page" stale
equal "the user's file" mine "$(cat own/notes.txt)"
equal 'drafts left' none "none$(find . -name '.?*')"

for name in index.html index-sort-f.html gcov.css "$page"; do
	rm -rf site
	mkdir -p "$(dirname "site/$name")"
	echo '<h1>mine</h1>' >"site/$name"
	spares site "site/$name"
done
run cscov "$fixtures/sort" --elf "$fixtures/sort/sort" --format=html -o by-hand
sed -i 's/LCOV - cscov/LCOV - app.info/' by-hand/index.html
spares by-hand by-hand/index.html

# Sources that exist, so that their text must still be found.
mkdir -p 'src/<!--<script>' 'src/javascript:x' src/plain temporary
echo 'int one(void) { return 1; } /* first */' >'src/<!--<script>/"><b id=x>.c'
echo 'int two(void) { return 2; } /* second */' >'src/javascript:x/a#b?.c'
echo 'int one(void), two(void); int main(void) { return one() + two() - 3; }' >src/plain/main.c
$a64-gcc -g -static src/*/*.c -o program
$a64-objcopy --redefine-sym 'two=<script>' program
run "$TRACESIM" -o trace ./program
TMPDIR=$work/temporary run cscov trace --elf program --format=html -o odd --include 'src/*'
find odd -name '*.html' -exec cat {} + >all
lacks all '<script|<b id|href="[^"]*javascript:|cscov\.[A-Za-z0-9]{6}'
has all 'return 1; } /\* first'
has all 'return 2; } /\* second'
equal 'links left' temporary "$(find temporary)"
find odd -name '*.html' | while read -r file; do
	grep -o 'href="[^"#]*' "$file" | cut -c 7- | grep -v '^http' | while read -r link; do
		[ -f "${file%/*}/$link" ] || fail "$file has a dead link to $link"
	done
done
