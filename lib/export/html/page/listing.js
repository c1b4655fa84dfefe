// A hot function by source line and by instruction.
const fileName = path => path.slice(path.lastIndexOf('/') + 1);
const lineKey = (file, line) => `${file}:${line}`;

// For an inlined function, that of the function in which it ran the most.
function listingOf(frame) {
	let best, bestCount = 0;

	if (frame.kind !== INLINED)
		return graph.listings.find(listing => frames[listing.frame] === frame);
	for (const listing of graph.listings) {
		const count = sum(listing.rows, row => row.inlined === frame.name ? row.count : 0);

		if (listing.object === frame.object && count > bestCount)
			[best, bestCount] = [listing, count];
	}
	return best;
}

// `weight` decides which row is scrolled into view.
function listingRow(count, { total, hottest }, weight, place, ...text) {
	const row = element('tr', count ? '' : 'cold', shareCell(count, total, hottest), numberCell(count),
		element('td', 'number quiet', place), element('td', '', ...text));

	row.weight = weight;
	return row;
}

const cycleTag = cycles => cycles ? element('span', 'tag', counted(cycles, 'cycle')) : null;

function headingRow(...text) {
	const cell = element('td', '', ...text);

	cell.colSpan = 4;
	return element('tr', 'heading', cell);
}

const scaleOf = (listing, rows) =>
	({ total: sum(listing.rows, row => row.count), hottest: most(rows, row => row.count) });
const weightIn = (frame, row) => frame.kind !== INLINED || row.inlined === frame.name ? row.count : 0;

function sourceView(listing, frame) {
	const lines = new Map(), rows = [];
	const lineless = sum(listing.rows, row => row.line ? 0 : row.count);
	let last = null;

	for (const [file, line, text] of listing.source)
		lines.set(lineKey(file, line), { file, line, text, count: null, weight: 0, cycles: 0 });
	for (const row of listing.rows.filter(row => row.line)) {
		const { file, line } = row, key = lineKey(file, line);

		if (!lines.has(key))
			lines.set(key, { file, line, text: '', count: null, weight: 0, cycles: 0 });
		lines.get(key).count += row.count;
		lines.get(key).cycles += row.cycles ?? 0;
		lines.get(key).weight += weightIn(frame, row);
	}
	const entries = [...lines.values()].sort((a, b) => a.file - b.file || a.line - b.line);
	const scale = scaleOf(listing, entries), found = new Set(listing.source.map(([file]) => file));

	for (const entry of entries) {
		const readable = found.has(entry.file);

		if (entry.file !== last?.file)
			rows.push(headingRow(listing.files[entry.file], readable ? null :
				element('span', 'tag', 'not found: try --source-map')));
		else if (readable && entry.line > last.line + 1)
			rows.push(listingRow(null, scale, 0, '\u22ee'));
		rows.push(listingRow(entry.count, scale, entry.weight, entry.line, entry.text, cycleTag(entry.cycles)));
		last = entry;
	}
	if (lineless)
		rows.push(headingRow('No source line'), listingRow(lineless, scale, 0, ''));
	return table('listing', ['#Share', '#Instructions', '#Line', 'Source'], rows);
}

function instructionView(listing, frame) {
	const scale = scaleOf(listing, listing.rows), rows = [];
	const texts = new Map(listing.source.map(([file, line, text]) => [lineKey(file, line), text]));
	let last = null;

	for (const row of listing.rows) {
		const key = lineKey(row.file, row.line), place = key + row.inlined;

		if (row.skipped) {
			rows.push(listingRow(null, scale, 0, '\u22ee', `${counted(row.skipped, 'byte')} that did not run`));
			continue;
		}
		if (row.line && place !== last)
			rows.push(headingRow(`${fileName(listing.files[row.file])}:${row.line}  ` +
				(texts.get(key) ?? '').trim(),
			row.inlined ? element('span', 'tag', 'inlined ' + row.inlined) : null));
		last = place;
		rows.push(listingRow(row.count, scale, weightIn(frame, row), row.address.slice(2),
			row.text.replace(`<${listing.name}+`, '<+'), cycleTag(row.cycles),
			row.taken || row.not_taken ? element('span', 'tag',
				`taken ${number(row.taken)} of ${number(row.taken + row.not_taken)}`) : null,
			row.suspect ? element('span', 'tag bad', number(row.suspect) + ' suspect') : null));
	}
	return table('listing', ['#Share', '#Times', '#Address', 'Instruction'], rows);
}
