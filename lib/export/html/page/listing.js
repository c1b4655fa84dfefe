// A hot function by source line and by instruction.
const fileName = path => path.slice(path.lastIndexOf('/') + 1);
const lineKey = (path, line) => `${path}:${line}`;
const costOfRow = row => (view.cost === 'cycles' ? row.cycles : row.count) ?? 0;

/**
 * An instruction of a function, or of what is inlined in it.
 * @typedef {object} Step
 * @property {object} listing of the real function that holds it
 * @property {object} row
 * @property {string} [path] where it is in the function's own source
 * @property {number} [line]
 * @property {Frame} [callee] the inlined function that this line calls
 */

/** @returns {?Step} Null if the row is no part of the frame. */
function stepOf(frame, listing, row) {
	let scope = graph.inlines ? listing.scopes[row.scope] : undefined, place = row, callee;

	for (; scope && frameOf(scope) !== frame; scope = listing.scopes[scope.outer])
		[place, callee] = [scope, frameOf(scope)];
	if (!scope && frameOf(listing) !== frame)
		return null;
	return { listing, row, path: listing.files[place.file], line: place.line, callee };
}

/** @returns {Step[]} For an inlined function, from all the listings that hold it. */
const stepsOf = frame => graph.listings
	.filter(listing => frameOf(listing) === frame || listing.scopes.some(scope => frameOf(scope) === frame))
	.flatMap(listing => listing.rows.map(row => stepOf(frame, listing, row)).filter(Boolean));

// By path and line. The value has them again, and the text.
const sourceLines = new Map(graph.listings.flatMap(({ files, source }) =>
	source.map(([file, line, text]) => [lineKey(files[file], line), { path: files[file], line, text }])));
const readablePaths = new Set([...sourceLines.values()].map(({ path }) => path));

/** @param {{count: ?number, cycles: ?number}} sums The hottest row is scrolled into view. */
function listingRow(sums, { total, hottest }, place, ...text) {
	const cost = sums.count === null ? null : costOfRow(sums);
	const row = element('tr', sums.count ? '' : 'cold', costCell(cost, total, hottest),
		graph.cycle_counts ? numberCell(sums.count ? sums[view.cost === 'cycles' ? 'count' : 'cycles'] ?? 0 : null) : null,
		element('td', 'number quiet', place), element('td', '', ...text));

	row.weight = cost;
	return row;
}

const NO_CODE = { count: null };

// `counts` is the heading over the counts of instructions.
function listingTable(counts, headings, rows) {
	const costs = view.cost === 'cycles' ? ['#Cycles', counts] : [counts, '#Cycles'];

	return table('listing', [...costs.slice(0, graph.cycle_counts ? 2 : 1), ...headings], rows);
}

function headingRow(...text) {
	const cell = element('td', '', ...text);

	cell.colSpan = graph.cycle_counts ? 4 : 3;
	return element('tr', 'heading', cell);
}

const suspectTag = count => count ? element('span', 'tag bad', number(count) + ' suspect') : null;

function inlinedTag(frame) {
	const words = 'inlined ' + frame.name.slice(lastPartOf(frame.name));
	const tag = frame.number ? button('tag', words, () => setView({ function: frame.number })) :
		element('span', 'tag', words);

	tag.title = fullName(frame);
	return tag;
}

const scaleOf = rows => ({ total: sum(rows, costOfRow), hottest: most(rows, costOfRow) });
const CONTEXT_OFFSETS = [-2, -1, 1, 2];

/** The sums of each line that has code, and the lines around those. Code without a line comes last. */
function linesOf(steps) {
	const lines = new Map(), paths = [...new Set(steps.map(step => step.path).filter(Boolean))];
	const rank = ({ path }) => path ? paths.indexOf(path) : paths.length;

	for (const { row, path, line, callee } of steps.filter(step => step.line || step.row.count)) {
		const key = line ? lineKey(path, line) : '';
		const sums = lines.get(key) ??
			{ path: line ? path : null, line, count: 0, cycles: 0, suspect: 0, callees: new Set() };

		lines.set(key, sums);
		for (const member of ['count', 'cycles', 'suspect'])
			sums[member] += row[member] ?? 0;
		if (callee && row.count)
			sums.callees.add(callee);
	}
	for (const { path, line } of [...lines.values()])
		for (const key of CONTEXT_OFFSETS.map(offset => lineKey(path, line + offset)))
			if (!lines.has(key) && sourceLines.has(key))
				lines.set(key, { ...sourceLines.get(key), ...NO_CODE, callees: [] });
	return [...lines.values()].sort((a, b) => rank(a) - rank(b) || a.line - b.line);
}

/** @param {Step[]} steps */
function sourceView(steps) {
	const lines = linesOf(steps), scale = scaleOf(lines), rows = [];
	let last = {};

	for (const entry of lines) {
		const { path, line } = entry, readable = readablePaths.has(path);

		if (path !== last.path)
			rows.push(headingRow(path ?? 'No source line', readable || !path ? null :
				element('span', 'tag', 'not found: try --source-map')));
		else if (readable && line > last.line + 1)
			rows.push(listingRow(NO_CODE, scale, '\u22ee'));
		rows.push(listingRow(entry, scale, line || '', sourceLines.get(lineKey(path, line))?.text,
			suspectTag(entry.suspect), ...[...entry.callees].map(inlinedTag)));
		last = entry;
	}
	return listingTable('#Instructions', ['#Line', 'Source'], rows);
}

function instructionRow(row, scale) {
	if (row.skipped)
		return listingRow(NO_CODE, scale, '\u22ee', `${counted(row.skipped, 'byte')} that did not run`);
	return listingRow(row, scale, row.address.slice(2), row.text,
		row.taken || row.not_taken ? element('span', 'tag',
			`taken ${number(row.taken)} of ${number(row.taken + row.not_taken)}`) : null,
		suspectTag(row.suspect));
}

/**
 * @param {Step[]} steps
 * @param {Frame} frame
 */
function instructionView(steps, frame) {
	const scale = scaleOf(steps.map(step => step.row)), rows = [];
	let last = {};

	for (const { listing, row } of steps) {
		const path = listing.files[row.file], scope = listing.scopes[row.scope];
		const key = lineKey(path, row.line), inlined = scope && frameOf(scope);

		if (frame.kind === INLINED && listing !== last.listing)
			rows.push(headingRow(element('b', '', 'in ' + frameOf(listing).name)));
		if (row.line && (key !== last.key || scope !== last.scope))
			rows.push(headingRow(`${fileName(path)}:${row.line}  ${sourceLines.get(key)?.text.trim() ?? ''}`,
				inlined && inlined !== frame ? inlinedTag(inlined) : null));
		rows.push(instructionRow(row, scale));
		last = { listing, key, scope };
	}
	return listingTable('#Times', ['#Address', 'Instruction'], rows);
}
