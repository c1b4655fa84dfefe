// The flame graph. A caller comes before its callees in `nodes`, so nothing here recurses.
const NARROWEST = 0.4; // pixels

class Flame {
	constructor() {
		const all = { frame: { name: 'all', kind: UNTRACED }, number: 0, depth: 0, callees: [] };

		this.nodes = [all];
		for (const [callerNumber, frame] of graph.nodes) {
			const caller = this.nodes[callerNumber];
			const node = { caller, frame: allFrames[frame], number: this.nodes.length,
				depth: caller.depth + 1, callees: [] };

			caller.callees.push(node);
			this.nodes.push(node);
		}
		this.all = all;
		this.chart = new Chart('flame', this);
		this.showLegend();
		byId('thread').addEventListener('change', event =>
			setView({ thread: Number(event.target.value), zoom: 0 }));
		byId('flame-reset').addEventListener('click', () => setView({ zoom: 0 }));
		onView(['cost'], () => this.showCost());
		onView(['cost', 'thread'], () => this.addUp());
		onView(['cost', 'thread', 'zoom', 'search'], () => this.zoom());
		onView(['function'], () => this.chart.draw());
		this.chart.onKeys({
			Escape: () => setView({ zoom: 0 }),
			ArrowUp: () => this.step(this.focus.caller),
			ArrowDown: () => this.step(this.focus.callees[0]),
			ArrowLeft: () => this.step(this.sibling(-1)),
			ArrowRight: () => this.step(this.sibling(1)),
		});
	}

	showCost() {
		fill(byId('thread'), [new Option('All ' + threadsNoun, -1), ...[...graph.threads]
			.sort((a, b) => b[view.cost] - a[view.cost])
			.map(thread => new Option(`${threadName(thread)} ` +
				`(${percent(thread[view.cost], graph[view.cost])})`, thread.number))]);
		byId('thread').hidden = graph.threads.length < 2;
		byId('flame-note').textContent =
			`Width is ${view.cost === 'cycles' ? 'cycles' : 'instructions, not time'}. Click to zoom.` +
			(graph.smallest > 1 ? ` Stacks under ${counted(graph.smallest, 'instruction')} ` +
				`are joined as ${allFrames[0].name}.` : '');
	}

	showLegend() {
		const has = test => graph.frames.some(test);
		const entries = [...hues].map(([name, hue]) => [shade(hue), name]);

		if (objects.length > hues.size)
			entries.push([shade(OTHER_HUE), 'other objects']);
		if (has(frame => frame.kind > INLINED && frame.kind < UNTRACED))
			entries.push([shade(EXCEPTION_HUE), 'system call or exception']);
		if (has(frame => frame.kind === INLINED))
			entries.push([shade(HUES[0], 85), 'paler: inlined']);
		if (has(frame => frame.suspect))
			entries.push([SUSPECT_COLOUR, 'underlined: has suspect code']);
		fill(byId('legend'), entries.map(([colour, words]) => element('span', '', swatch(colour), words)));
	}

	addUp() {
		const { nodes } = this;

		byId('thread').value = view.thread;
		for (const node of nodes)
			node.self = node.total = node.calls = node.start = 0;
		for (const [node, thread, instructions, calls, cycles] of graph.costs) {
			const self = view.cost === 'cycles' ? cycles : instructions;

			if (view.thread >= 0 && thread !== view.thread)
				continue;
			nodes[node].self += self;
			nodes[node].total += self;
			nodes[node].calls += calls;
		}
		for (let i = nodes.length - 1; i; i--)
			nodes[i].caller.total += nodes[i].total;
		for (const node of nodes) {
			let { start } = node;

			for (const callee of node.callees.sort((a, b) => b.total - a.total)) {
				callee.start = start;
				start += callee.total;
			}
		}
		this.rows = 0;
	}

	sibling(direction) {
		const others = this.focus.caller?.callees ?? [];

		return others[others.indexOf(this.focus) + direction];
	}

	step(node) {
		if (node?.total)
			this.click(node, 'flame keys');
	}

	/**
	 * The cost in view that lies under a match, and the depth of the outermost match in view.
	 * Under nested matches, each instruction counts once.
	 */
	matched() {
		const isMatch = node => node !== this.all && matches(node.frame);
		const waiting = [this.focus];
		let total = 0, depth = Infinity;

		for (let node = this.focus; node; node = node.caller)
			if (isMatch(node))
				return { total: this.focus.total, depth: this.focus.depth };
		for (let node; (node = waiting.pop());) {
			if (node.total && isMatch(node)) {
				total += node.total;
				depth = Math.min(depth, node.depth);
			} else {
				node.callees.forEach(callee => waiting.push(callee));
			}
		}
		return { total, depth };
	}

	zoom() {
		const focus = this.focus = this.nodes[view.zoom].total ? this.nodes[view.zoom] : this.all;
		const least = focus.total * NARROWEST / Math.max(this.chart.canvas.clientWidth, 1);
		const found = search.test && this.matched();

		this.visible = [focus];
		for (const node of this.visible)
			for (const callee of node.callees)
				if (callee.total > least)
					this.visible.push(callee);
		// It never shrinks, so the page stays still under the pointer.
		this.rows = Math.max(this.rows, this.visible[this.visible.length - 1].depth + 1);
		byId('flame-reset').disabled = focus === this.all;
		byId('flame-status').textContent = sentence([
			found && `Matches: ${graph.smallest > 1 ? 'at least ' : ''}` +
				`${counted(found.total, COSTS[view.cost].noun)}, ` +
				`${percent(found.total, focus.total)} of the view`,
			focus !== this.all && `${focus.frame.name}: ${this.cost(focus.total)}`,
		]);
		this.chart.draw();
		this.chart.reveal((found?.depth < this.rows ? found.depth : focus.depth) * ROW);
	}

	cost(value) {
		return `${counted(value, COSTS[view.cost].noun)} (${percent(value, this.all.total)})`;
	}

	height() {
		return this.rows * ROW;
	}

	paint() {
		const { chart, focus } = this, scale = chart.width / focus.total;
		const draw = (node, x, width, above) => {
			if (chart.shows(node.depth * ROW))
				chart.box(node, x, node.depth * ROW, width, {
					frame: node.frame,
					faint: search.test ? node === this.all || !matches(node.frame) : above,
					outlined: node.frame === allFrames[view.function],
				});
		};

		for (let node = focus.caller; node; node = node.caller)
			draw(node, 0, chart.width, true);
		for (const node of this.visible)
			draw(node, (node.start - focus.start) * scale, node.total * scale, false);
	}

	tip({ frame, total, self, calls }) {
		if (!frame.number)
			return [frame.name, 'Total: ' + this.cost(total)];
		return [...tipHeading(frame), 'Total: ' + this.cost(total), 'Self: ' + this.cost(self),
			calls && counted(calls, 'call')];
	}

	click(node, gesture) {
		setView({ zoom: node.number, function: node.frame.number ?? view.function }, gesture);
	}
}
