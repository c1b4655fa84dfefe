// SPDX-License-Identifier: BSD-3-Clause
// Works a page in Chromium with a real pointer and keyboard, through the DevTools protocol on a pipe.
'use strict';

const { spawn } = require('child_process');
const { EventEmitter, once } = require('events');
const { resolve } = require('path');
const { pathToFileURL } = require('url');

const KEY_CODES = {
	Tab: 9, Enter: 13, Escape: 27, End: 35, Home: 36,
	ArrowLeft: 37, ArrowUp: 38, ArrowRight: 39, ArrowDown: 40, Delete: 46,
};

/** @typedef {{x: number, y: number}} Point in the window */

class Browser {
	/** @param {string} profile a folder for Chromium's own files */
	constructor(profile) {
		// The sandbox does not start as root, which is how containers run tests.
		this.process = spawn('chromium', ['--headless', '--no-sandbox', '--disable-gpu',
			'--disable-background-networking', '--disable-component-update', '--no-first-run',
			'--disable-smooth-scrolling', '--disable-dev-shm-usage',
			'--host-resolver-rules=MAP * ~NOTFOUND', '--remote-debugging-pipe',
			'--user-data-dir=' + resolve(profile), 'about:blank'],
		{ stdio: ['ignore', 'ignore', 'ignore', 'pipe', 'pipe'] });
		this.messages = new EventEmitter();
		this.serial = 0;
		/** @type {string[]} exceptions, and breaches of the page's security policy */
		this.errors = [];
		let pending = '';

		this.process.stdio[4].setEncoding('utf8').on('data', text => {
			const parts = (pending + text).split('\0');

			pending = parts.pop();
			for (const message of parts.map(part => JSON.parse(part)))
				this.messages.emit(message.method ?? 'reply ' + message.id, message);
		});
		this.messages.on('Runtime.exceptionThrown', ({ params }) =>
			this.errors.push(params.exceptionDetails.exception.description));
		this.messages.on('Log.entryAdded', ({ params }) =>
			params.entry.level === 'error' && this.errors.push(params.entry.text));
	}

	async send(method, params = {}) {
		const id = ++this.serial, reply = once(this.messages, 'reply ' + id);

		this.process.stdio[3].write(JSON.stringify({ id, method, params, sessionId: this.session }) + '\0');
		const [{ result, error }] = await reply;

		if (error)
			throw new Error(`${method}: ${error.message}`);
		return result;
	}

	async start() {
		const { targetId } = await this.send('Target.createTarget', { url: 'about:blank' });

		this.session = (await this.send('Target.attachToTarget', { targetId, flatten: true })).sessionId;
		for (const domain of ['Page', 'Runtime', 'Log'])
			await this.send(domain + '.enable');
		await this.send('Emulation.setFocusEmulationEnabled', { enabled: true });
	}

	async close() {
		const ended = once(this.process, 'exit');

		this.session = undefined;
		this.send('Browser.close');
		await ended;
	}

	/** Calls the function in the page. Its arguments and result go as JSON. */
	async run(action, ...values) {
		const { result, exceptionDetails } = await this.send('Runtime.evaluate', {
			expression: `(${action})(...${JSON.stringify(values)})`, returnByValue: true, awaitPromise: true,
		});

		if (exceptionDetails)
			throw new Error(exceptionDetails.exception.description);
		return result.value;
	}

	/** Scroll and resize events have been delivered by the end of the next frame. */
	settle() {
		return this.run(() => new Promise(done => requestAnimationFrame(() => setTimeout(done))));
	}

	/** Sends a command that loads a document, and waits for that. */
	async load(method, params) {
		await Promise.all([once(this.messages, 'Page.loadEventFired'), this.send(method, params)]);
		await this.settle();
	}

	/** Loads a file or a URL afresh, even if only the fragment differs. */
	async open(place, width = 1280, height = 1600) {
		await this.send('Emulation.setDeviceMetricsOverride',
			{ width, height, deviceScaleFactor: 1, mobile: false });
		await this.load('Page.navigate', { url: 'about:blank' });
		await this.load('Page.navigate', { url: place.startsWith('file:') ? place : pathToFileURL(place).href });
	}

	/** Back or Forward within the document. */
	async go(steps) {
		await this.run(delta => new Promise(done => {
			addEventListener('popstate', () => done(), { once: true });
			history.go(delta);
		}), steps);
		await this.settle();
	}

	/** The text of each element that matches and is displayed. */
	texts(selector) {
		return this.run(wanted => [...document.querySelectorAll(wanted)]
			.filter(found => found.getClientRects().length).map(found => found.textContent), selector);
	}

	async text(selector) {
		return (await this.texts(selector)).join('\n');
	}

	/** @param {Point} point */
	async clickAt(point) {
		for (const type of ['mousePressed', 'mouseReleased'])
			await this.send('Input.dispatchMouseEvent', { type, ...point, button: 'left', clickCount: 1 });
		await this.settle();
	}

	/** Clicks the first element that matches, and whose text begins with the words. */
	async click(selector, words = '') {
		await this.clickAt(await this.run((wanted, start) => {
			const found = [...document.querySelectorAll(wanted)].find(one => one.textContent.startsWith(start));

			found.scrollIntoView({ block: 'center' });
			const { left, top, width, height } = found.getBoundingClientRect();

			return { x: left + width / 2, y: top + height / 2 };
		}, selector, words));
	}

	focus(selector) {
		return this.run(wanted => document.querySelector(wanted).focus(), selector);
	}

	async press(...keys) {
		for (const key of keys)
			for (const type of ['keyDown', 'keyUp'])
				await this.send('Input.dispatchKeyEvent', {
					type, key, windowsVirtualKeyCode: KEY_CODES[key],
					text: key === 'Enter' && type === 'keyDown' ? '\r' : undefined,
				});
		await this.settle();
	}

	/** Replaces the text of a field. */
	async type(selector, text) {
		await this.focus(selector);
		await this.run(() => document.activeElement.select());
		await (text ? this.send('Input.insertText', { text }) : this.press('Delete'));
	}

	/**
	 * Moves the pointer over what shows of a chart, until the tip begins with the name.
	 * @returns {Promise<Point>}
	 */
	async find(chart, name) {
		const point = await this.run((id, wanted) => {
			const frame = document.getElementById(id), canvas = frame.querySelector('canvas');
			const tip = document.getElementById('tip');

			frame.scrollIntoView({ block: 'center' });
			const { left, right, top, bottom } = canvas.getBoundingClientRect();

			for (let y = Math.round(top) + 9; y < bottom; y += 19) {
				for (let x = Math.round(left) + 2; x < right; x += 12) {
					canvas.dispatchEvent(new MouseEvent('mousemove', { clientX: x, clientY: y }));
					if (!tip.hidden && tip.firstChild.textContent === wanted)
						return { x, y };
				}
			}
			return null;
		}, chart + '-chart', name);

		if (!point)
			throw new Error(`the ${chart} chart does not show ${name}`);
		return point;
	}

	/** @returns {Promise<number[][]>} The colours as RGBA, from 9 pixels above the point to 9 below. */
	colours(point) {
		return this.run(({ x, y }) => {
			const canvas = document.elementFromPoint(x, y), { left, top } = canvas.getBoundingClientRect();

			return Array.from({ length: 19 }, (_, i) =>
				[...canvas.getContext('2d').getImageData(x - left, y - top + i - 9, 1, 1).data]);
		}, point);
	}
}

module.exports = { Browser };
