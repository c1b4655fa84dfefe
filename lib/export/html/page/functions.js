// The table of functions.
const PAGE_ROWS = 200;
const TEXT_SORTS = ['name', 'object'];

/** A row that begins with the frame's name and chooses it. */
function frameRow(frame, ...cells) {
	const name = element('div', '', swatch(colourOf(frame)), nameElement(frame),
		suspectTag(frame.suspect));
	const object = element('td', 'object', frame.object);
	const row = element('tr', '', element('td', 'name', name), object, ...cells);

	object.title = frame.object ?? '';
	row.frame = frame;
	row.tabIndex = -1;
	row.addEventListener('click', () => setView({ function: frame.number }));
	return row;
}

const callsCell = (frame, calls) =>
	frame.kind === INLINED ? element('td', 'number quiet', 'inlined') : numberCell(calls);

/**
 * Lets the keys move among the rows of frames in an element.
 * @param {function(HTMLElement)} [arrive] called with each row that they reach
 */
function listenToRowKeys(box, arrive) {
	box.addEventListener('keydown', event => {
		const rows = [...box.querySelectorAll('tr[tabindex]')], now = rows.indexOf(event.target);
		const next = { ArrowUp: now - 1, ArrowDown: now + 1, Home: 0, End: rows.length - 1 }[event.key];

		if (now < 0 || event.altKey)
			return;
		if (event.key === 'Enter')
			event.target.click();
		if (next === undefined)
			return;
		event.preventDefault();
		if (rows[next]) {
			rows[next].focus();
			arrive?.(rows[next]);
		}
	});
}

class FunctionTable {
	constructor() {
		this.body = byId('table').tBodies[0];
		this.headings = SORTS.map(sort => {
			const words = sort === 'name' ? 'Function' : sort[0].toUpperCase() + sort.slice(1);

			return element('th', { name: '', object: 'object' }[sort] ?? 'number', button('', words,
				() => setView({ sort, reverse: Number(sort === view.sort && !view.reverse) })));
		});
		fill(byId('table').tHead.rows[0], this.headings);
		byId('table-more').addEventListener('click', () => this.showMore());
		listenToRowKeys(this.body, row => {
			setView({ function: row.frame.number }, 'table keys');
			if (!row.nextSibling)
				this.showMore();
		});
		onView(['sort', 'reverse', 'cost'], () => this.sort());
		onView(['sort', 'reverse', 'cost', 'search'], () => this.filter());
		onView(['function'], () => this.mark());
	}

	sort() {
		const isText = TEXT_SORTS.includes(view.sort), member = COSTS[view.cost][view.sort] ?? view.sort;
		const direction = (isText ? 1 : -1) * (view.reverse ? -1 : 1);
		const valueOf = frame => isText ? (frame[member] ?? '').toLowerCase() : frame[member];

		this.sorted = graph.frames.map(frame => [valueOf(frame), frame])
			.sort(([a], [b]) => direction * ((a > b) - (a < b))).map(([, frame]) => frame);
		this.headings.forEach(cell => cell.removeAttribute('aria-sort'));
		this.headings[SORTS.indexOf(view.sort)].setAttribute('aria-sort',
			direction > 0 ? 'ascending' : 'descending');
	}

	filter() {
		this.found = search.test ? this.sorted.filter(matches) : this.sorted;
		byId('table-status').textContent = sentence([search.test && 'Matches: ' + number(this.found.length),
			`${COSTS[view.cost].heading} in all ${threadsNoun}; recursion counts once`]);
		this.body.replaceChildren();
		this.showMore();
	}

	showMore() {
		const shown = this.body.rows.length, { self, total } = COSTS[view.cost], whole = graph[view.cost];

		for (const frame of this.found.slice(shown, shown + PAGE_ROWS))
			this.body.append(frameRow(frame, callsCell(frame, frame.calls),
				costCell(frame[self], whole), costCell(frame[total], whole)));
		byId('table-more').hidden = shown + PAGE_ROWS >= this.found.length;
		this.mark();
	}

	// Tab stops at one row only.
	mark() {
		const rows = [...this.body.rows], chosen = rows.find(row => row.frame.number === view.function);

		for (const row of rows) {
			row.classList.toggle('chosen', row === chosen);
			row.tabIndex = row === (chosen ?? rows[0]) ? 0 : -1;
		}
	}
}
