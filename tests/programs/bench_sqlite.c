// SPDX-License-Identifier: BSD-3-Clause
/* Gives Debian's SQLite a shop's database: new statements on new data in each round. */
#include "bench.h"

struct sqlite3;
int sqlite3_open(const char *path, struct sqlite3 **database);
int sqlite3_exec(struct sqlite3 *database, const char *sql,
		 int (*row)(void *data, int count, char **values, char **names), void *data,
		 char **message);

static struct sqlite3 *database;

static int count_row(void *data, int count, char **values, char **names)
{
	(void)values, (void)names;
	*(unsigned *)data += (unsigned)count;
	return 0;
}

/* Each $ in the statement becomes a random number. */
static unsigned execute(const char *statement)
{
	char sql[1024], *end = sql, *message;
	unsigned values = 0;

	for (; *statement; statement++) {
		if (*statement == '$')
			end += snprintf(end, 8, "%u", (unsigned)random_below(1000));
		else
			*end++ = *statement;
	}
	*end = '\0';
	if (sqlite3_exec(database, sql, count_row, &values, &message)) {
		fprintf(stderr, "%s: %s\n", sql, message);
		exit(1);
	}
	return values;
}

static unsigned serve(void)
{
	static const char *const statements[] = {
		"INSERT OR REPLACE INTO customer VALUES ($, 'name$ of $', 'city' || ($ % 40))",
		"INSERT INTO sale(customer, item, price) VALUES ($, $, $.$), ($, $, $.$), ($, $, "
		"$)",
		"BEGIN; INSERT INTO sale(customer, item, price) SELECT customer, $, price / 2 "
		"FROM sale WHERE item = $ LIMIT 5; COMMIT",
		"UPDATE sale SET price = price * 1.1 + $ WHERE customer = $",
		"DELETE FROM sale WHERE item = $ AND price < $",
		"SELECT name, sum(price) FROM customer JOIN sale ON customer.id = sale.customer "
		"WHERE customer.id - 20 < $ AND item = $ GROUP BY name ORDER BY 2 DESC",
		"SELECT city, count(*), max(name) FROM (SELECT * FROM customer WHERE id > $ LIMIT "
		"40) "
		"WHERE name LIKE '%1%' GROUP BY city",
		"SELECT price, rank() OVER (ORDER BY price) FROM sale WHERE customer IN ($, $, $)",
		"SELECT json_group_array(json_object('item', item, 'price', round(price))) FROM "
		"sale "
		"WHERE customer = $",
	};

	if (!database) {
		sqlite3_open(":memory:", &database);
		execute("CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, city TEXT);"
			"CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INT, item INT, price "
			"REAL);"
			"CREATE INDEX by_customer ON sale(customer); CREATE INDEX by_item ON "
			"sale(item)");
	}
	return execute(statements[random_below(sizeof(statements) / sizeof(*statements))]);
}

int main(int argc, char **argv)
{
	return run_rounds(argc, argv, serve);
}
