#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# Compressed inputs and archives give the instructions that ran, and leave nothing behind.
# shellcheck source=tests/cli/helpers.sh
. "$(dirname "$0")/helpers.sh"

mkdir tmp
export TMPDIR="$work/tmp"
cp -R "$fixtures/sort" snap
chmod -R u+w snap
cp snap/sort snap/trace.bin "$fixtures/perf/perf.data" .
read -r _ count hash <snap/truth.txt

decodes() {
	run csdecode --strict "$@"
	equal "the listing" "$hash" "$(addresses | digest)"
}

# refuses MESSAGE INPUT
refuses() {
	exits 1 csdecode "$2" --elf sort
	has err "$1"
	lacks err tracecs-
}

tar -cf snap.tar snap
od -tx1 trace.bin >trace.txt
for packer in gzip xz zstd bzip2; do
	for file in trace.bin trace.txt perf.data snap.tar sort; do
		$packer -c <$file >$file.$packer
	done
	decodes trace.bin.$packer --elf sort.$packer
	decodes trace.txt.$packer --elf sort
	decodes perf.data.$packer --symdir "$fixtures" --tid 2000
	decodes snap.tar.$packer
	{ head -c 5000 trace.bin | $packer && tail -c +5001 trace.bin | $packer; } >joined
	decodes joined --elf sort
	head -c -9 trace.bin.$packer >short
	refuses 'short: cannot unpack it' short
	$packer </dev/null >nothing
	refuses 'nothing: the file is empty' nothing
done
cp -R snap packed
xz packed/trace.bin packed/sort
sed -i 's/^file=.*/&.xz/' packed/*.ini
decodes packed
decodes - <snap.tar.xz
gzip <snap.tar | decodes -

# Only the checksum shows this damage.
{ head -c -8 trace.bin.gzip && printf 'crc!' && tail -c 4 trace.bin.gzip; } >damaged
refuses 'damaged: cannot unpack it \(incorrect data check\)' damaged

zip -qr snap.zip snap
tar -cf flat.tar -C snap .
zip -q artefact.zip snap.tar.gzip
cp -R snap 'prüfung №1'
LC_ALL=C.UTF-8 zip -qr accents.zip 'prüfung №1'
# tar stores the second name of a file as a link to the first.
ln snap/trace.bin snap/a.bin
tar -cf linked.tar --sort=name snap
for archive in snap.tar snap.zip flat.tar artefact.zip accents.zip linked.tar; do
	decodes $archive
done
exits 2 csdecode snap.tar -o snap.tar

echo 'The board hung.' >README
echo 'forks' | gzip >._trace.bin
tar -cf dump.tar README ._trace.bin sort trace.bin
zip -q dump.zip sort trace.txt
decodes dump.tar --elf sort
decodes dump.zip --elf sort
mkdir -p recording/kcore_dir
cp perf.data recording/data
mkdir .debug
cp trace.bin .debug/cached
cp sort.xz module.ko.xz
$a64-objcopy -O ihex sort sort.hex
$a64-nm sort >kallsyms
digest <./sort >checksum
tar -czf file.tgz README .debug module.ko.xz sort.hex kallsyms checksum perf.data
zip -qr directory.zip recording
echo '10 T _stext' >recording/kcore_dir/kallsyms
tar -cf kcore.tar recording
for archive in file.tgz directory.zip kcore.tar; do
	decodes $archive --symdir "$fixtures" --tid 2000
done
run csreport trace.bin --elf sort --save counts
xz counts
run csreport --json counts.xz --elf sort
holds ".[0].instructions == $count"

# To libarchive, this is a tar file without members.
{ head -c 1024 /dev/zero && cat trace.bin; } >zeros-first
decodes zeros-first --elf sort

# Every input in an archive is read, as if each had been named. A hard link is the same file.
cp trace.bin second.bin
tar -cf several.tar README snap second.bin trace.txt trace.bin.xz snap.tar.gzip counts.xz
ln second.bin third.bin
tar -cf twice.tar second.bin third.bin
run csreport --json --strict several.tar twice.tar --elf sort
holds ".[0].instructions == 7 * $count"
cp perf.data perf.data.old
tar -cf two.tar perf.data perf.data.old perf.data.zstd
run csreport --json --strict two.tar --symdir "$fixtures"
holds '.[0].instructions == 3 * 131944'
sed '40s/ .. / zz /' trace.txt >damaged.txt
tar -cf damaged.tar trace.bin damaged.txt
refuses 'damaged.tar/damaged.txt: line 40' damaged.tar
$a64-objcopy -O binary sort sort.img
tar -cf image.tar trace.bin sort.img
exits 3 csreport --strict image.tar --elf sort
has err 'image.tar/sort.img: nothing in it could be decoded'

ln -s "$work/trace.bin" link.bin
tar -cf link.tar link.bin
refuses 'link.tar: .*holds no recording' link.tar
head -c 6000 dump.tar >short.tar
refuses 'short.tar: cannot unpack it' short.tar
head -c 1000 snap.zip >short.zip
refuses 'short.zip: cannot unpack it' short.zip
zip -q -P word secret.zip trace.bin
refuses 'it is encrypted' secret.zip
zip -q deep.zip artefact.zip
refuses 'nested more than 2 deep' deep.zip
truncate -s 2G hole
tar -cSf hole.tar hole
refuses 'hole.tar: it unpacks to more than 1024 MiB' hole.tar

# Messages name the archive's members.
tar -cf lacking.tar --exclude=etm_0.ini snap
refuses 'lacking.tar/snap/etm_0.ini: cannot open' lacking.tar
tar -cf no-code.tar --exclude=sort snap
decodes no-code.tar --elf sort
has err 'warning: .* no-code.tar/snap/sort: '
run csdecode --format=summary --json snap.tar
holds '.[0].images[0].path == "snap.tar/snap/sort"'

# Whatever a member is called, it stays in the private folder.
for name in ../../stray "$work/stray"; do
	tar -cPf named.tar --transform "s|.*|$name|" trace.bin
	decodes named.tar --elf sort
done
ln -s "$work" folder
tar -cf through.tar folder
tar -rf through.tar --transform 's|.*|folder/stray|' trace.bin
decodes through.tar --elf sort
[ ! -e stray ] || fail "a member was written outside the temporary folder"

csdecode snap.tar | head -n 1 >/dev/null
[ -z "$(ls -A tmp)" ] || fail "left in TMPDIR: $(ls -A tmp)"
TMPDIR=$work/absent
exits 1 csdecode snap.tar
has err 'snap.tar: .*set TMPDIR'
