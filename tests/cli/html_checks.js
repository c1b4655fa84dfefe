// SPDX-License-Identifier: BSD-3-Clause
// What a reader sees and does in the HTML report. html_browser.sh has made the files.
'use strict';

const { deepEqual, doesNotMatch, equal, match, notEqual, ok } = require('assert/strict');
const { execFileSync } = require('child_process');
const { readFileSync } = require('fs');
const { test } = require('node:test');
const { Browser } = require('./html_driver.js');

const browser = new Browser('profile');
const read = name => readFileSync(name, 'utf8');
const linesOf = name => read(name).trimEnd().split('\n');
const functionsOf = page => JSON.parse(read(page + '.json')).functions;
const named = (page, name) => functionsOf(page).find(one => one.name === name);
const commas = value => value.toLocaleString('en');
const numberIn = text => Number(text.replace(/,/g, ''));
const has = (text, words) => ok(text.includes(words), `no "${words}" in "${text}"`);
const url = () => browser.run(() => location.href);
const search = text => browser.type('#search', text);
const tableNames = () => browser.texts('#table .qualified');
const clickBox = async (chart, name) => browser.clickAt(await browser.find(chart, name));
const scrollOf = chart => browser.run(id => document.getElementById(id).scrollTop, chart + '-chart');

// Tests run one after the other. Older versions of Node.js would call after() only once Chromium had ended.
test('Chromium starts', () => browser.start());

/** A test of a page, which must raise no error meanwhile. */
function check(title, page, action) {
	test(title, async () => {
		await browser.open(page + '.html');
		await action();
		deepEqual(browser.errors.splice(0), []);
	});
}

async function choose(name) {
	await search(`/^${name}$/`);
	await browser.click('#table tbody tr');
}

async function chooseThread(words) {
	const index = (await browser.run(() => [...document.querySelector('#thread').options].map(one => one.text)))
		.findIndex(text => text.includes(words));

	await browser.focus('#thread');
	await browser.press(...Array(index).fill('ArrowDown'));
}

/** The chosen thread's entry in the menu, and the width of the graph. */
async function threadShown() {
	await browser.find('flame', 'all');
	return [await browser.run(() => document.querySelector('#thread').selectedOptions[0].text.split(' (')[0]),
		numberIn((await browser.text('#tip')).match(/Total: ([\d,]+)/)[1])];
}

/** All that the view decides, as the reader sees it. */
async function seen() {
	return [await browser.text('[role=status], #chosen, [aria-pressed=true], th[aria-sort], #table tbody tr'),
		await browser.run(() => [...document.querySelectorAll('select, input')].map(field => field.value)),
		await browser.run(() => document.querySelector('#timeline-chart > div').style.height)];
}

/** @returns {Promise<Object<number, number>>} the source's counts by line */
async function sourceCounts() {
	const rows = await browser.run(() => [...document.querySelectorAll('#detail tr:not(.cold) .count')]
		.map(count => [count.closest('tr').lastChild.previousSibling.textContent, count.textContent]));

	return Object.fromEntries(rows.map(([line, count]) => [line, numberIn(count)]));
}

/** The same from QEMU's addresses and llvm-symbolizer, which gives a function and a line for each level. */
function trueSourceCounts(name) {
	const lines = new Map(), counts = {};

	for (const [address, ...levels] of read('templates.lines').split(/^0x/m).map(entry => entry.split('\n')))
		if (levels.includes(name))
			lines.set(parseInt(address, 16), levels[levels.indexOf(name) + 1].match(/:(\d+)/)[1]);
	for (const line of linesOf('cxx/thread-1000.txt').map(address => lines.get(parseInt(address, 16))))
		if (line)
			counts[line] = (counts[line] ?? 0) + 1;
	return counts;
}

/** The simulator's records [pid, tid, address, cpu, nanoseconds] of one thread's run of a function. */
function trueRun(name, tid) {
	const [start, size] = linesOf('templates.symbols').find(line => line.endsWith(' ' + name))
		.split(' ').map(digits => parseInt(digits, 16));

	return linesOf('cxx/order.txt').map(line => line.split(' ')).filter(([, thread, address]) =>
		thread === tid && parseInt(address, 16) >= start && parseInt(address, 16) < start + size);
}

check('the flame graph zooms by pointer and by keys', 'calls', async () => {
	const cost = commas(named('calls', 'part_recursion').total);
	const box = await browser.find('flame', 'part_recursion');

	equal(await browser.text('#verdict'), 'Complete decode');
	has(await browser.text('#tip'), `Total: ${cost} instructions`);
	await browser.clickAt(box);
	has(await browser.text('#flame-status'), `part_recursion: ${cost} instructions`);
	equal(await browser.text('#chosen'), 'part_recursion');
	await browser.press('ArrowDown');
	equal(await browser.text('#chosen'), 'fibonacci');
	await browser.press('ArrowUp', 'ArrowUp');
	equal(await browser.text('#chosen'), 'main');
	await browser.click('#flame-reset');
	equal(await browser.text('#flame-status'), '');
});

check('the share of the matches is that of the present view', 'calls', async () => {
	const { total } = named('calls', 'fibonacci');
	const share = whole => `Matches: ${commas(total)} instructions, ${(100 * total / whole).toFixed(1)}%`;
	const all = JSON.parse(read('calls.json')).instructions;

	await search('FIBON');
	deepEqual(await tableNames(), ['fibonacci']);
	has(await browser.text('#flame-status'), share(all));
	ok((await browser.colours(await browser.find('flame', 'part_recursion')))[1][3] < 100);
	equal((await browser.colours(await browser.find('flame', 'fibonacci')))[1][3], 255);
	await clickBox('flame', 'part_recursion');
	has(await browser.text('#flame-status'), share(named('calls', 'part_recursion').total));
	await browser.click('#flame-reset');
	has(await browser.text('#flame-status'), share(all));
	await clickBox('flame', 'part_inlining');
	has(await browser.text('#flame-status'), 'Matches: 0 instructions');
	await search('/^main$/');
	has(await browser.text('#flame-status'),
		`Matches: ${commas(named('calls', 'part_inlining').total)} instructions, 100.0%`);
});

check('a bad pattern says so', 'calls', async () => {
	await search('/(/');
	match(await browser.text('[role=alert]'), /Invalid regular expression.*plain text/);
	doesNotMatch(await browser.text('[role=status]'), /Matches/);
	await search('/^(first|second)_step$/');
	deepEqual((await tableNames()).sort(), ['first_step', 'second_step']);
	equal(await browser.text('[role=alert]'), '');
});

check('markup in names and sources stays text', 'calls', async () => {
	await search('onerror');
	await browser.click('#table tbody tr');
	deepEqual(await browser.run(() => [...document.querySelectorAll('#functions .qualified')]
		.map(name => name.title)), [read('hostile'), read('hostile')]);
	await choose('fibonacci');
	has(await browser.text('#detail'), '<b id="planted">');
	await browser.click('#tabs button', 'Instructions');
	match(await browser.text('#detail'), /taken 23[23] of 465/);
	await browser.click('#tabs button', 'Calls');
	match(await browser.text('#detail'), /Callers.*part_recursion/);
	equal(await browser.run(() => document.querySelectorAll('img, #planted').length), 0);
});

check('the table sorts', 'calls', async () => {
	const totals = functionsOf('calls').map(one => one.total).sort((a, b) => b - a);
	const column = async () => (await browser.texts('#table td:last-child .count')).map(numberIn).slice(0, 50);

	await browser.click('#table button', 'Total');
	deepEqual(await column(), totals.slice(0, 50));
	await browser.click('#table button', 'Total');
	deepEqual(await column(), totals.reverse().slice(0, 50));
	await browser.click('#table button', 'Calls');
	equal((await browser.texts('#table td:nth-child(3)'))[0],
		commas(Math.max(...functionsOf('calls').map(one => one.calls))));
});

check('the thread menu names the graph that shows, after Back too', 'calls', async () => {
	const all = await threadShown(), one = ['calls 1001', linesOf('trace/thread-1001.txt').length];

	await chooseThread('1001');
	deepEqual(await threadShown(), one);
	await browser.load('Page.navigate', { url: 'about:blank' });
	const { entries, currentIndex } = await browser.send('Page.getNavigationHistory');

	await browser.load('Page.navigateToHistoryEntry', { entryId: entries[currentIndex - 1].id });
	deepEqual(await threadShown(), one);
	while ((await url()).includes('thread='))
		await browser.go(-1);
	deepEqual(await threadShown(), all);
});

check('Back, Forward, reload and a link give the same view', 'templates', async () => {
	const views = [await seen()];

	for (const step of [
		() => chooseThread('1000'),
		() => clickBox('flame', 'main'),
		() => browser.click('#tabs button', 'Calls'),
		() => browser.click('#table button', 'Total'),
		() => clickBox('timeline', 'busy_host'),
		() => search('host & <more>'),
	]) {
		await step();
		views.push(await seen());
	}
	equal(new Set(views.map(String)).size, views.length);
	await browser.click('nav a', 'Functions');
	for (const view of views.slice(0, -1).reverse()) {
		await browser.go(-1);
		deepEqual(await seen(), view);
	}
	await browser.go(views.length - 1);
	deepEqual(await seen(), views.at(-1));
	await browser.load('Page.reload');
	deepEqual(await seen(), views.at(-1));
	await browser.open(await url());
	deepEqual(await seen(), views.at(-1));

	await browser.open((await url()).split('#')[0] + '#zoom=1e9&function=-1&thread=77&cost=cycles&tab=x&' +
		'sort=constructor&start=NaN&span=1e99&call=0.length&unfolded=..%');
	deepEqual(await seen(), views[0]);
});

check('typing is one step back, and all of it reaches the URL', 'calls', async () => {
	for (const text of ['f', 'fi', 'fib'])
		await search(text);
	while (!(await url()).endsWith('search=fib'))
		await browser.settle();
	await browser.go(-1);
	doesNotMatch(await url(), /search/);
});

check('an inlined function and its host each show their own lines', 'templates', async () => {
	for (const name of ['mix', 'stir', 'busy_host']) {
		await choose(name);
		deepEqual(await sourceCounts(), trueSourceCounts(name));
	}
	await browser.click('#detail button', 'inlined mix');
	equal(await browser.text('#chosen'), 'mix');
	await browser.click('#tabs button', 'Instructions');
	equal((await browser.texts('#detail .count')).map(numberIn).reduce((a, b) => a + b),
		named('templates', 'mix').total);
	match(await browser.text('#detail'), /in busy_host.*in quiet_host/);
});

check('C++ names are folded, but can be read and sought in full', 'templates', async () => {
	const full = linesOf('templates.symbols').find(line => line.includes('::restock(')).replace(/^(\S+ ){3}/, '');
	const short = 'Shelf<...>::restock(...)';

	for (const text of [short, full]) {
		await search(text);
		deepEqual(await tableNames(), [short]);
	}
	equal(await browser.run(() => document.querySelector('#table .qualified').title), full);
	await browser.click('#table tbody tr');
	has(await browser.text('#chosen-notes'), full);
	await browser.find('flame', short);
	has(await browser.text('#tip'), full);
	await choose('main');
	await browser.click('#tabs button', 'Instructions');
	has(await browser.text('#detail'), `<${short}>`);
	await browser.open('full.html');
	await search('::restock(');
	deepEqual(await tableNames(), [full]);
});

check('code without a name has its object', 'bare', async () => {
	const name = 'bare+' + functionsOf('bare').reduce((a, b) => b.self > a.self ? b : a).address;

	equal(await browser.text('#chosen'), name);
	await browser.find('flame', name);
});

check('a part is named, and so is a call in it', 'part', async () => {
	equal(await browser.text('#verdict'), 'Complete decode of this part');
	equal(await browser.text('#selection'), 'Only --from 20000i --to 30000i --tid 1000');
	await browser.focus('#timeline-chart canvas');
	await browser.press('ArrowDown');
	const [from, to] = (await browser.text('#timeline-choice code')).match(/\d+/g).map(Number);

	ok(from >= 20000 && to <= 30000 && from < to, `${from} to ${to}`);
});

check('the notes of the text report show', 'bare', async () => {
	const notes = [...read('bare.txt').matchAll(/^(?:csreport: \w+: |# (?=Some))(.*)/gm)].map(found => found[1]);

	ok(notes.length > 1 && notes.some(note => note.includes('guess')), notes.join());
	deepEqual((await browser.texts('#notes li')).sort(), notes.sort());
	has(await browser.text('#chosen-notes'), 'is a guess');
});

check('a function without source says why', 'bare', async () => {
	deepEqual(await browser.texts('#tabs :disabled'), ['Source']);
	match(await browser.text('#chosen-notes'), /bare has no debug information.* -g.*--symdir/);
});

check('suspect code is marked', 'suspect', async () => {
	const suspects = functionsOf('suspect-flat').filter(one => one.suspect);
	const isMarked = async name => (await browser.colours(await browser.find('flame', name)))
		.some(([red, green]) => red > 150 && green < 30);

	deepEqual((await browser.texts('#table .tag')).sort(),
		suspects.map(one => commas(one.suspect) + ' suspect').sort());
	ok(await isMarked('sift_down'));
	has(await browser.text('#tip'), `${commas(named('suspect-flat', 'sift_down').suspect)} of this function's`);
	ok(!await isMarked('all'));
	has(await browser.text('#chosen-notes'), `starts in it ${commas(named('suspect', 'sift_down').starts)} times`);
});

check('search finds calls in folded rows, which give their duration, thread and CPU', 'templates', async () => {
	await search('needle');
	has(await browser.text('#timeline-status'), 'Matches: 2 calls');
	await browser.find('timeline', 'needle');
	for (const tid of ['1001', '1000']) {
		const run = trueRun('needle', tid), cpus = new Set(run.map(record => 'CPU ' + record[3]));

		await browser.click('#timeline-next');
		await browser.find('timeline', 'needle');
		const text = await browser.text('#timeline-choice');
		const [, value, unit] = text.match(/^needle: ([\d.]+) (.)s/);
		const error = value * (unit === 'm' ? 1e6 : 1e3) / (run.at(-1)[4] - run[0][4]) - 1;

		ok(Math.abs(error) < 0.05, `the duration is off by ${error}`);
		has(text, `${commas(run.length)} instructions \u00b7 templates ${tid}`);
		deepEqual(new Set(text.match(/CPU \d+/g)), cpus);
	}
	const [command, ...options] = (await browser.text('#timeline-choice code')).split(' ');
	const listing = execFileSync(command, [...options, 'cxx/perf.data', '--sysroot', 'cxx/sysroot'],
		{ encoding: 'utf8', maxBuffer: Infinity });

	equal(listing.match(/^0x.* needle/gm).length, trueRun('needle', '1000').length);
});

check('a short call names only its own CPU', 'templates', async () => {
	const cpus = new Set(trueRun('quiet_host', '1000').map(record => 'CPU ' + record[3]));

	await search('quiet_host');
	await browser.click('#timeline-next');
	deepEqual(new Set((await browser.text('#timeline-choice')).match(/CPU \d+/g)), cpus);
});

check('arrow keys reach rows and calls', 'templates', async () => {
	const names = await tableNames(), call = () => browser.text('#timeline-choice b');

	await browser.focus('#table th:last-child button');
	await browser.press('Tab', 'ArrowDown', 'ArrowDown', 'ArrowUp');
	equal(await browser.text('#chosen'), names[1]);
	await browser.press('End');
	equal(await browser.text('#chosen'), names.at(-1));
	await choose('busy_host');
	await browser.click('#tabs button', 'Calls');
	await browser.press('Tab', 'ArrowDown', 'Enter');
	equal(await browser.text('#chosen'), 'mix');

	await browser.click('#timeline-next');
	await browser.focus('#timeline-chart canvas');
	for (const [key, name] of [['ArrowRight', 'quiet_host'], ['ArrowDown', 'mix'], ['ArrowUp', 'quiet_host'],
		['ArrowLeft', 'busy_host'], ['ArrowUp', 'main']]) {
		await browser.press(key);
		equal(await call(), name);
	}
	await browser.press('Escape', 'ArrowDown');
	equal(await call(), '_start');
});

check('"more" scrolls to the end, and chooses nothing', 'templates', async () => {
	for (const chart of ['flame', 'timeline']) {
		const first = await url();

		await browser.click(`#${chart}-more`);
		notEqual(await scrollOf(chart), 0);
		for (let i = 0; i < 3; i++)
			await browser.click(`#${chart}-more`);
		equal(await browser.text(`#${chart}-more:disabled`), '\u25be more');
		equal(await url(), first);
	}
});

check('cycles are a cost of the graph, the table and the listings', 'tasks', async () => {
	const crc = named('tasks', 'crc');

	await browser.click('.costs button', 'Cycles');
	await browser.find('flame', 'checksum');
	has(await browser.text('#tip'), `Total: ${commas(named('tasks', 'checksum').total_cycles)} cycles`);
	await choose('crc');
	deepEqual(await browser.texts('#table .count'), [crc.self_cycles, crc.total_cycles].map(commas));
	equal(Object.values(await sourceCounts()).reduce((a, b) => a + b), crc.self_cycles);
	await browser.click('#tabs button', 'Calls');
	deepEqual(await browser.texts('#detail .count'), [commas(crc.callers[0].total_cycles)]);
});

check('tasks are called so', 'tasks', async () => {
	has(await browser.text('#figures'), '5 tasks');
	equal((await threadShown())[0], 'All tasks');
	await clickBox('timeline', 'crc');
	has(await browser.text('#timeline-choice'), 'flash_task \u00b7 CPU 0');
});

for (const page of ['templates', 'tasks', 'part', 'suspect']) {
	check(`the page and its tables fit: ${page}`, page, async () => {
		for (const width of [1280, 390]) {
			await browser.open(page + '.html', width, 800);
			await browser.click('#tabs button', 'Calls');
			await search('/./');
			await browser.click('#timeline-next');
			deepEqual(await browser.run(() => [...document.querySelectorAll('html, section, .scroller')]
				.filter(box => box.scrollWidth > box.clientWidth).map(box => box.id || box.tagName)), []);
			ok(await browser.run(() => document.querySelector('#table .name').clientWidth) > 130);
		}
	});
}

test('Chromium ends', () => browser.close());
