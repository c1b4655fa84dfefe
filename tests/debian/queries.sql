-- SPDX-License-Identifier: BSD-3-Clause
CREATE TABLE t(id INTEGER PRIMARY KEY, name TEXT, score REAL);
CREATE INDEX by_name ON t(name);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12)
INSERT INTO t SELECT i, printf('row %d', i * 7 % 5), i / 3.0 FROM n;
SELECT upper(name), count(*), sum(score) FROM t GROUP BY name ORDER BY 3;
