// C++ names are full of a pattern's special characters, so a pattern needs its slashes.
function searchFor(text) {
	if (/^\/.+\/$/.test(text)) {
		const pattern = new RegExp(text.slice(1, -1));

		return name => pattern.test(name);
	}
	return text ? name => name.toLowerCase().includes(text.toLowerCase()) : null;
}

function listenToSearch() {
	const field = byId('search');

	field.addEventListener('input', () => {
		let search = () => false;

		field.setCustomValidity('');
		try {
			search = searchFor(field.value);
		} catch (error) {
			field.setCustomValidity(error.message);
		}
		change('search', search);
	});
	addEventListener('keydown', event => {
		if (event.key === '/' && event.target !== field) {
			event.preventDefault();
			field.focus();
		}
	});
}

showHeading();
showHealth();
new Flame();
new Timeline();
new Detail();
const functionTable = new FunctionTable();

listenToSearch();
if (graph.frames.length)
	change('chosen', functionTable.sorted[0]);
