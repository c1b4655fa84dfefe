// SPDX-License-Identifier: BSD-3-Clause
// Appended to a report. It works the page through events alone, and lists what it then reads.
(() => {
	const get = selector => document.querySelector(selector);
	const text = selector => get(selector).textContent;
	const seen = {};

	function mouse(type, chart, x, y) {
		const canvas = get(chart + ' canvas'), box = canvas.getBoundingClientRect();

		canvas.dispatchEvent(new MouseEvent(type, { clientX: box.left + x, clientY: box.top + y }));
	}

	// Moves the pointer about until the tip names the function.
	function find(chart, name) {
		const canvas = get(chart + ' canvas');

		for (let y = 9; y < canvas.clientHeight; y += 19) {
			for (let x = 2; x < canvas.clientWidth; x += 40) {
				mouse('mousemove', chart, x, y);
				if (!get('#tip').hidden && text('#tip > div') === name)
					return [x, y];
			}
		}
		throw new Error(`${name} is not in ${chart}`);
	}

	function opacity(chart, x, y) {
		return get(chart + ' canvas').getContext('2d').getImageData(x, y - 8, 1, 1).data[3];
	}

	function search(words) {
		get('#search').value = words;
		get('#search').dispatchEvent(new Event('input'));
	}

	const press = (place, words) =>
		[...document.querySelectorAll(place + ' button')].find(button => button.textContent === words).click();
	const column = index => [...get('#table tbody').rows].map(row => row.cells[index].textContent);

	function drive() {
		const flame = '#flame-chart', timeline = '#timeline-chart';
		const [x, y] = find(flame, 'part_recursion');

		seen.verdict = text('#verdict');
		seen.tip = text('#tip');
		mouse('click', flame, x, y);
		seen.zoomed = text('#flame-status');
		seen.chosen = text('#chosen');
		mouse('mousemove', flame, get(flame).clientWidth * 0.95, y + 19);
		seen.at_the_edge = text('#tip > div');
		get(flame + ' canvas').dispatchEvent(new KeyboardEvent('keydown', { key: 'ArrowUp' }));
		seen.above = text('#chosen');
		get('#flame-reset').click();
		seen.reset = text('#flame-status');

		search('FIBON');
		seen.matched = text('#flame-status');
		seen.filtered = column(0);
		seen.opacities = [opacity(flame, x, y), opacity(flame, x, y + 19)];
		get('#table tbody tr').click();
		seen.source = text('#detail');
		press('#tabs', 'Instructions');
		seen.instructions = text('#detail');
		press('#tabs', 'Calls');
		seen.calls = text('#detail');
		search('/^(first|second)_step$/');
		seen.by_pattern = column(0).sort();
		search('/(/');
		seen.bad_pattern = !get('#search').validity.valid;
		search('onerror');
		get('#table tbody tr').click();
		seen.hostile = [...column(0), text('#chosen')];
		search('');

		press('#table', 'Calls');
		seen.by_calls = column(2);
		press('#table', 'Total');
		seen.by_total = column(5);
		press('#table', 'Total');
		seen.by_total_again = column(5);

		get('#thread').value = [...get('#thread').options].find(option => /1001/.test(option.text)).value;
		get('#thread').dispatchEvent(new Event('change'));
		find(flame, 'all');
		seen.thread = text('#tip');

		mouse('click', timeline, ...find(timeline, 'part_recursion'));
		seen.span = text('#timeline-status');
		seen.command = text('#timeline-choice code');
		seen.planted = document.querySelectorAll('img, #planted').length;
	}

	try {
		drive();
	} catch (error) {
		seen.error = error.stack;
	}
	document.documentElement.textContent = JSON.stringify(seen).replace(/[<>&]/g,
		character => '\\u00' + character.charCodeAt(0).toString(16));
})();
