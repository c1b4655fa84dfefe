// Rows of boxes on a canvas that is only as large as what shows of it.
const ROW = 19;

class Chart {
	// `owner` has height(), paint(), tip(item) and click(item).
	constructor(id, tallest, owner) {
		this.frame = byId(id);
		this.canvas = this.frame.querySelector('canvas');
		this.context = this.canvas.getContext('2d');
		this.owner = owner;
		this.tallest = tallest;
		this.boxes = [];
		this.frame.style.maxHeight = tallest + 'px';
		this.frame.addEventListener('scroll', () => this.draw());
		this.canvas.addEventListener('mousemove', event => this.hover(event));
		this.canvas.addEventListener('mouseleave', () => { byId('tip').hidden = true; });
		this.canvas.addEventListener('click', event => {
			const item = this.itemAt(event);

			if (item)
				owner.click(item);
			this.hover(event);
		});
		new ResizeObserver(() => {
			if (this.canvas.clientWidth !== this.width)
				this.draw();
		}).observe(this.frame);
		matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.draw());
	}

	draw() {
		const { canvas, context } = this;
		const style = getComputedStyle(canvas), full = this.owner.height();

		this.height = Math.min(full, this.tallest);
		canvas.parentNode.style.height = full + 'px';
		canvas.style.height = this.height + 'px';
		this.width = canvas.clientWidth;
		this.top = this.frame.scrollTop;
		this.colours = Object.fromEntries(['text', 'quiet', 'rule', 'card', 'page', 'accent']
			.map(name => [name, style.getPropertyValue('--' + name)]));
		canvas.width = this.width * devicePixelRatio;
		canvas.height = this.height * devicePixelRatio;
		context.scale(devicePixelRatio, devicePixelRatio);
		context.translate(0, -this.top);
		context.font = '12px ' + style.fontFamily;
		context.textBaseline = 'middle';
		this.boxes = [];
		this.owner.paint();
		if (this.top + this.height < full - 1)
			this.hintAtMore();
	}

	// Many systems hide scroll bars.
	hintAtMore() {
		const y = this.top + this.height - ROW;

		this.rectangle(this.width - 62, y, 62, ROW, this.colours.card);
		this.text('\u25be more', this.width - 54, y, 54, this.colours.quiet);
	}

	shows(y) {
		return y + ROW > this.top && y < this.top + this.height;
	}

	rectangle(x, y, width, height, colour) {
		this.context.fillStyle = colour;
		this.context.fillRect(x, y, width, height);
	}

	// What does not fit loses its end, but an address its start.
	text(words, x, y, room, colour) {
		const { context } = this;
		let shown = words.slice(0, Math.max(room / 2, 20));

		for (let width; shown && (width = context.measureText(shown).width) > room;) {
			const length = Math.min(shown.length - 2, shown.length * room / width - 1);

			if (length < 2)
				return;
			shown = words.startsWith('0x') ? '\u2026' + words.slice(-length) : words.slice(0, length) + '\u2026';
		}
		context.fillStyle = colour;
		context.fillText(shown, x, y + ROW / 2);
	}

	box(item, x, y, width, { label, colour, faint, outlined }) {
		const { context } = this;
		const inner = width > 3 ? width - 1 : width;

		this.boxes.push({ item, x, y, width });
		context.globalAlpha = faint ? 0.25 : 1;
		this.rectangle(x, y, inner, ROW - 1, colour);
		context.globalAlpha = 1;
		if (width > 26)
			this.text(label, x + 4, y, width - 8, faint ? this.colours.quiet : '#14181f');
		if (outlined && width > 3) {
			context.strokeStyle = this.colours.text;
			context.strokeRect(x + 0.5, y + 0.5, inner - 1, ROW - 2);
		}
	}

	pointOf(event) {
		const { left, top } = this.canvas.getBoundingClientRect();

		return { x: event.clientX - left, y: event.clientY - top + this.top };
	}

	// What was drawn last lies on top.
	itemAt(event) {
		const { x, y } = this.pointOf(event);

		for (let i = this.boxes.length; i--;) {
			const box = this.boxes[i];

			if (y >= box.y && y < box.y + ROW && x >= box.x && x < box.x + Math.max(box.width, 1))
				return box.item;
		}
		return null;
	}

	hover(event) {
		const item = this.itemAt(event), tip = byId('tip');
		const lines = item ? this.owner.tip(item).filter(Boolean) : [];
		const below = event.clientY + 16;

		this.canvas.style.cursor = lines.length ? 'pointer' : '';
		tip.hidden = !lines.length;
		fill(tip, lines.map(line => element('div', '', line)));
		tip.style.left = 0;
		tip.style.left = Math.max(0, Math.min(event.clientX + 12,
			document.documentElement.clientWidth - tip.offsetWidth - 8)) + 'px';
		tip.style.top = (below + tip.offsetHeight > innerHeight ?
			event.clientY - tip.offsetHeight - 8 : below) + 'px';
	}

	// `actions` are by the names of keys.
	onKeys(actions) {
		this.canvas.addEventListener('keydown', event => {
			if (!actions[event.key] || event.ctrlKey || event.metaKey || event.altKey)
				return;
			event.preventDefault();
			actions[event.key]();
		});
	}
}
