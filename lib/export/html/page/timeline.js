// The timeline: a row for each CPU, then each thread's calls.
const AXIS = 22, TRACK_GAP = 5, RUNS_HEIGHT = 5, FOLDED_ROWS = 10;

class Timeline {
	constructor() {
		// Without thread IDs, a CPU's row would only repeat the one with its calls.
		const hasThreads = timeline.tracks.some(track => track.tid !== undefined || track.task);
		const tracks = timeline.tracks.filter(track => track.slices.length && (hasThreads || !track.is_cpu));
		const work = track => track.work ??= sum(track.slices, slice => slice[DEPTH] ? 0 : slice[INSTRUCTIONS]);

		this.threads = tracks.filter(track => !track.is_cpu).sort((a, b) => work(b) - work(a));
		this.tracks = [...tracks.filter(track => track.is_cpu).sort((a, b) => (a.cpu ?? 0) - (b.cpu ?? 0)),
			...this.threads];
		this.showsRuns = this.tracks.length > this.threads.length;
		this.length = Math.max(timeline.length, 1);
		this.chart = new Chart('timeline', this);
		this.showNote();
		this.listenToPointer();
		this.listenToKeys();
		byId('timeline-in').addEventListener('click', () => this.scale(0.5));
		byId('timeline-out').addEventListener('click', () => this.scale(2));
		byId('timeline-reset').addEventListener('click', () => this.show(0, this.length));
		byId('timeline-previous').addEventListener('click', () => this.goToMatch(-1));
		byId('timeline-next').addEventListener('click', () => this.goToMatch(1));
		onView(['search'], () => this.findMatches());
		onView(['call'], () => this.showCall());
		onView(['search', 'call', 'start', 'span', 'unfolded'], () => this.update());
		onView(['search'], () => this.reveal(this.found.find(call => this.isInView(call.slice))));
		onView(['call'], () => this.reveal(this.call));
	}

	showNote() {
		byId('timeline-note').textContent = [
			timeline.timed ? 'Times between timestamps are interpolated.' :
				'The trace gives no times, so the axis counts instructions.',
			graph.is_part && 'The axis begins where the part does.',
			this.showsRuns && `The line over a ${threadNoun} shows when it ran.`,
			timeline.left_out && `Left out: ${counted(timeline.left_out, 'slice')} under ` +
				`${amount(timeline.shortest, timeline.shortest_timed)}.`,
			'Click or Ctrl+wheel to zoom, drag to pan.',
		].filter(Boolean).join(' ');
	}

	listenToKeys() {
		const walk = next => () => this.step(this.call ? next(this.call) : rootOf(this.threads[0], this.start));
		const inTrack = (call, direction) => rootOf(this.tracks[this.tracks.indexOf(call.track) + direction],
			Math.max(call.slice[START], this.start));

		this.chart.onKeys({
			'Escape': () => setView({ start: 0, span: 0, call: '' }),
			'Enter': () => this.call && this.select(this.call, this.around(this.call.slice)),
			'+': () => this.scale(0.5, 0.5, 'timeline zoom'),
			'-': () => this.scale(2, 0.5, 'timeline zoom'),
			'ArrowLeft': walk(call => callBeside(call, -1, call.slice[DEPTH])),
			'ArrowRight': walk(call => callBeside(call, 1, call.slice[DEPTH])),
			'ArrowUp': walk(call => callerOf(call) ?? inTrack(call, -1)),
			'ArrowDown': walk(call => calleeOf(call, this.start) ?? inTrack(call, 1)),
			'Shift+ArrowLeft': () => this.show(this.start - this.span / 8, this.span, 'timeline pan'),
			'Shift+ArrowRight': () => this.show(this.start + this.span / 8, this.span, 'timeline pan'),
		});
	}

	listenToPointer() {
		const { chart } = this, { canvas } = chart;
		let grip = null;

		canvas.addEventListener('wheel', event => {
			if (!event.ctrlKey && !event.metaKey)
				return;
			event.preventDefault();
			this.scale(Math.exp(Math.max(-0.5, Math.min(0.5, event.deltaY / 200))),
				Math.max(0, chart.pointOf(event).x - this.gutter()) / this.room(), 'timeline zoom');
		}, { passive: false });
		canvas.addEventListener('pointerdown', event => {
			grip = { x: event.clientX, start: this.start };
			this.dragged = false;
		});
		addEventListener('pointermove', event => {
			if (!grip || !event.buttons)
				return;
			this.dragged ||= Math.abs(event.clientX - grip.x) > 3;
			if (this.dragged)
				this.show(grip.start + (grip.x - event.clientX) * this.span / this.room(), this.span,
					'timeline pan');
		});
		addEventListener('pointerup', () => { grip = null; });
	}

	gutter() {
		return Math.min(150, Math.round(this.chart.width * 0.28));
	}

	room() {
		return Math.max(this.chart.width - this.gutter(), 1);
	}

	clamp(span) {
		return Math.min(Math.max(span, 10), this.length);
	}

	// As members of the view, in which a span of 0 is the whole.
	window(start, span) {
		span = Math.round(this.clamp(span));
		return span === this.length ? { start: 0, span: 0 } :
			{ start: Math.round(Math.max(0, Math.min(start, this.length - span))), span };
	}

	around(slice, span = this.clamp((slice[END] - slice[START]) * 1.1)) {
		return this.window((slice[START] + slice[END] - span) / 2, span);
	}

	show(start, span, gesture) {
		setView(this.window(start, span), gesture);
	}

	// The point that lies `fixed` of the way across stays where it is.
	scale(factor, fixed = 0.5, gesture = undefined) {
		const span = this.clamp(this.span * factor);

		this.show(this.start + (this.span - span) * fixed, span, gesture);
	}

	isInView(slice) {
		return slice[END] >= this.start && slice[START] <= this.start + this.span;
	}

	/** @param {Call} call */
	select(call, window, gesture) {
		const frame = call.track.is_cpu ? null : labelOf(call.track, call.slice).number;

		setView({ call: keyOfCall(call), function: frame ?? view.function, ...window }, gesture);
	}

	// Moves the window only if the call could not be seen in it.
	step(call) {
		if (!call)
			return;
		const { slice } = call, length = slice[END] - slice[START];
		const seen = Math.min(slice[END], this.start + this.span) - Math.max(slice[START], this.start);

		this.select(call, seen * this.room() / this.span >= 4 ? {} :
			this.around(slice, this.clamp(Math.min(this.span, length * 20))), 'timeline keys');
	}

	findMatches() {
		this.found = [];
		for (const track of this.threads) {
			track.matchRows = 0;
			for (let i = 0; search.test && i < track.slices.length; i++) {
				if (matches(labelOf(track, track.slices[i]))) {
					this.found.push(callAt(track, i));
					track.matchRows = Math.max(track.matchRows, track.slices[i][DEPTH] + 1);
				}
			}
		}
		this.found.sort((a, b) => a.slice[START] - b.slice[START]);
		byId('timeline-previous').hidden = byId('timeline-next').hidden = !this.found.length;
	}

	goToMatch(direction) {
		const { found } = this, now = found.findIndex(call => call.slice === this.call?.slice);
		const call = found[(Math.max(now, direction > 0 ? -1 : 0) + direction + found.length) % found.length];

		this.select(call, this.around(call.slice, this.clamp((call.slice[END] - call.slice[START]) * 3)));
	}

	showCall() {
		const [number, index] = view.call.split('.').map(Number);
		const call = this.call = callAt(this.tracks.find(track => track.number === number), index);

		fill(byId('timeline-choice'), !call ? [] : [
			element('div', '', element('b', '', labelOf(call.track, call.slice).name), ': ',
				sentence(factsOf(call))),
			element('div', 'quiet', 'To list it, with the same input and selectors: ',
				element('code', '', `csdecode --from ${call.slice[FROM]}i --to ${call.slice[TO]}i`)),
		]);
	}

	update() {
		const unfolded = new Set(view.unfolded.split('.'));
		let top = AXIS;

		this.span = this.clamp(view.span || this.length);
		this.start = Math.max(0, Math.min(view.start, this.length - this.span));
		for (const track of this.tracks) {
			// Folding hides no match, nor the selected call or its callees.
			const least = track === this.call?.track || this.threads.length === 1 ? track.depth :
				Math.min(track.depth, Math.max(FOLDED_ROWS, track.matchRows ?? 0));

			track.folds = least < track.depth;
			track.rows = unfolded.has(String(track.number)) ? track.depth : least;
			track.top = top + (this.showsRuns && !track.is_cpu ? RUNS_HEIGHT : 0);
			top = track.top + track.rows * ROW + TRACK_GAP;
		}
		this.bottom = top;
		byId('timeline-reset').disabled = byId('timeline-out').disabled = this.span === this.length;
		byId('timeline-status').textContent = sentence([
			search.test && `Matches: ${counted(this.found.length, 'call')}` +
				(timeline.left_out ? ' of those not left out' : ''),
			(this.span < this.length ? amount(this.span, timeline.timed) + ' of ' : '') +
				amount(timeline.length, timeline.timed),
		]);
		this.chart.draw();
	}

	reveal(call) {
		if (call)
			this.chart.reveal(call.track.top + call.slice[DEPTH] * ROW, AXIS);
	}

	height() {
		return this.bottom;
	}

	xOf(place) {
		return this.gutter() + (place - this.start) * this.room() / this.span;
	}

	/** @returns {number[]} The left and right edges of what shows of a slice. */
	edgesOf(slice) {
		const left = Math.max(this.xOf(slice[START]), this.gutter());

		return [left, Math.max(Math.min(this.xOf(slice[END]), this.chart.width), left + 0.7)];
	}

	paintAxis() {
		const { chart } = this, rough = this.span * Math.min(130, this.room() / 3) / this.room();
		const power = 10 ** Math.floor(Math.log10(Math.max(rough, 1)));
		const step = power * [1, 2, 5, 10].find(times => times * power >= rough);
		const end = this.start + this.span;

		chart.boxes.push({ item: {}, x: 0, y: chart.top, width: chart.width });
		chart.rectangle(0, chart.top, chart.width, AXIS - 2, chart.colours.card);
		chart.text(timeline.timed ? 'time' : 'instructions', 0, chart.top, this.gutter(), chart.colours.quiet);
		for (let tick = Math.ceil(this.start / step) * step; tick <= end; tick += step) {
			const x = Math.round(this.xOf(tick));
			const words = timeline.timed ? duration(tick, step, end) : number(tick);

			chart.rectangle(x, chart.top + 3, 1, AXIS - 5, chart.colours.rule);
			if (x + 4 + chart.context.measureText(words).width < chart.width)
				chart.text(words, x + 4, chart.top, 125, chart.colours.quiet);
		}
	}

	paintSlices(track) {
		const { chart } = this;
		const reached = []; // by depth: of many slices in one pixel, only the first is drawn

		track.slices.forEach((slice, index) => {
			const depth = slice[DEPTH], y = track.top + depth * ROW;

			if (depth >= track.rows || !this.isInView(slice) || !chart.shows(y))
				return;
			const [left, right] = this.edgesOf(slice), frame = labelOf(track, slice);
			const faint = Boolean(search.test) && !track.is_cpu && !matches(frame);

			if (right < reached[depth] + 0.7 && (faint || !search.test))
				return;
			reached[depth] = right;
			chart.box(callAt(track, index), left, y, right - left,
				{ frame, faint, outlined: slice === this.call?.slice });
		});
	}

	// A call lasts on while its thread waits or is preempted.
	paintRuns(track) {
		for (const { slice } of track.runs.filter(run => this.isInView(run.slice))) {
			const [left, right] = this.edgesOf(slice);

			this.chart.rectangle(left, track.top - RUNS_HEIGHT, right - left, RUNS_HEIGHT - 1, track.colour);
		}
	}

	paintTrack(track) {
		const { chart } = this, { top } = track, height = track.rows * ROW, width = this.gutter();
		const y = Math.min(Math.max(top, chart.top + AXIS), top + height - ROW);

		chart.rectangle(0, top, chart.width, height - 1, chart.colours.page);
		if (this.showsRuns && !track.is_cpu) {
			chart.rectangle(0, top, 4, height - 1, track.colour);
			this.paintRuns(track);
		}
		chart.text(track.name, 10, y, width - 14, chart.colours.text);
		chart.boxes.push({ item: { track }, x: 0, y, width });
		if (track.folds && y + 2 * ROW <= top + height) {
			chart.text(track.rows < track.depth ? `all ${number(track.depth)} levels` : 'fewer levels',
				10, y + ROW, width - 14, chart.colours.accent);
			chart.boxes.push({ item: { track, folds: true }, x: 0, y: y + ROW, width });
		}
		this.paintSlices(track);
	}

	paint() {
		const { chart } = this;

		for (const track of this.tracks)
			if (track.top + track.rows * ROW > chart.top && track.top < chart.top + chart.height)
				this.paintTrack(track);
		this.paintAxis();
	}

	tip(item) {
		if (!item.slice)
			return [item.track?.name];
		const label = labelOf(item.track, item.slice);

		return [...item.track.is_cpu ? [label.name] : tipHeading(label), ...factsOf(item)];
	}

	click(item) {
		if (item.folds) {
			const unfolded = new Set(view.unfolded.split('.').filter(Boolean)), key = String(item.track.number);

			if (!unfolded.delete(key))
				unfolded.add(key);
			setView({ unfolded: [...unfolded].join('.') });
		} else if (item.slice && !this.dragged) {
			this.select(item, this.around(item.slice));
		}
	}
}
