#include "spate/base/limits.h"
#include "spate/base/thread.h"
#include "spate/sql/parser.h"
#include "tests/analyzer/staff.h"

namespace spate {
namespace {

using QueryTest = StaffTest;

TEST_F(QueryTest, ResolvesNames) {
  session_.AddView("rich", "SELECT id, pay FROM staff WHERE pay > 100");
  ExpectRows({
      {"SELECT S.ID FROM staff s WHERE s.name = 'Bo'", "2"},
      {"SELECT rich.id FROM rich", "1"},
      {"SELECT pay * 2 AS a, a + 1 AS b, b + a FROM staff WHERE id = 6", "100, 101, 201"},
      {"SELECT 0 AS pay, pay + 1 FROM staff WHERE id = 6", "0, 51"},
      {"SELECT d FROM (SELECT rand() AS r, r - r AS d)", "0.0"},
      {"WITH a AS (SELECT uuid() u FROM range(3)) SELECT count(*) FROM a x JOIN a y USING (u)", "3"},
      {"SELECT t.s.a, s.*, l.a, m.k FROM (SELECT struct(1 a, 2 b) s, array(struct(3 a), NULL) l, map('k', 4) m) t",
       "1, 1, 2, [3, NULL], 4"},
      {"SELECT * EXCEPT (s.a, c) FROM (SELECT struct(1 a, 2 b) s, 3 c, 4 d)", "{2}, 4"},
      {"SELECT id, id FROM staff WHERE id = 1", "1, 1"},
      {"SELECT transform(array(1, 2), id -> id + pay) FROM staff WHERE id = 6", "[51, 52]"},
      {"SELECT current_date, current_schema()", "2024-03-01, default"},
      {"WITH staff AS (SELECT id FROM staff WHERE id < 3), b(n) AS (SELECT -id FROM staff) SELECT n FROM b", "-1; -2"},
      {"SELECT * FROM VALUES (1, NULL), (2.5, 'a') v(x, y)", "1.0, NULL; 2.5, a"},
      {"SELECT * FROM range(10, 0, -4)", "10; 2; 6"},
      {"SELECT count(*) FROM range(9223372036854775805, 9223372036854775807, 5)", "1"},
  });
  ExpectErrors({
      {"SELECT nmae FROM staff", "[UNRESOLVED_COLUMN.WITH_SUGGESTION]"},
      {"SELECT nmae FROM staff", "[`name`, "},
      {"SELECT uper(name) FROM staff", "`upper`"},
      {"SELECT dept FROM staff, depts", "[AMBIGUOUS_REFERENCE]"},
      {"SELECT * FROM (SELECT id FROM staff) WHERE pay > 1", "[UNRESOLVED_COLUMN"},
      {"SELECT 1 a, 2 a, a", "[AMBIGUOUS_LATERAL_COLUMN_ALIAS]"},
      {"SELECT s.b FROM (SELECT named_struct('a', 1) s)", "[FIELD_NOT_FOUND]"},
      {"SELECT id.x FROM staff", "[INVALID_EXTRACT_BASE_FIELD_TYPE]"},
      {"SELECT x.* FROM staff", "[CANNOT_RESOLVE_STAR_EXPAND]"},
      {"SELECT abs(x -> x)", "NON_HIGHER_ORDER_FUNCTION"},
      {"SELECT transform(array(1), x -> sum(x))", "lambda"},
      {"SELECT * FROM staff WHERE id", "FILTER_NOT_BOOLEAN"},
      {"SELECT * FROM staff LIMIT -1", "IS_NEGATIVE"},
      {"VALUES (1), ('a')", "INCOMPATIBLE_TYPES_IN_INLINE_TABLE"},
      {"SELECT * FROM read_files('sales')", "format => 'csv'"},
  });
}

TEST_F(QueryTest, NamesColumnsAsSparkDoes) {
  for (const auto& [sql, columns] : std::initializer_list<Case>{
           {"SELECT ID, s.pay + 1, CAST(pay AS STRING), 'a', array(id)[0] FROM staff s",
            "ID: int, (pay + 1): int, pay: string, a: string, array(id)[0]: int"},
           {"SELECT count(*), count(DISTINCT pay), max(id) FILTER (WHERE pay > 1) FROM staff",
            "count(1): bigint, count(DISTINCT pay): bigint, max(id) FILTER (WHERE (pay > 1)): int"},
           {"SELECT sum(pay) OVER (PARTITION BY dept ORDER BY id DESC) FROM staff",
            "sum(pay) OVER (PARTITION BY dept ORDER BY id DESC NULLS LAST RANGE BETWEEN UNBOUNDED PRECEDING AND "
            "CURRENT ROW): bigint"},
           {"SELECT max(id) OVER (ORDER BY id ROWS 1 PRECEDING) FROM staff",
            "max(id) OVER (ORDER BY id ASC NULLS FIRST ROWS BETWEEN 1 PRECEDING AND CURRENT ROW): int"},
           {"SELECT s.a, s.a + 1, (SELECT 1) FROM (SELECT struct(1 a) s)",
            "a: int, (s.a + 1): int, scalarsubquery(): int"},
       }) {
    EXPECT_EQ(Must(session_.Run(sql)).Columns(), columns);
  }
}

TEST_F(QueryTest, OuterJoinsAndGroupingSetsMakeColumnsNullable) {
  const auto nullable = [&](std::string_view sql) { return Must(session_.Run(sql)).schema[0].nullable; };
  EXPECT_FALSE(nullable("SELECT a.id FROM range(1) a LEFT JOIN range(1) b ON a.id = b.id"));
  EXPECT_TRUE(nullable("SELECT b.id FROM range(1) a LEFT JOIN range(1) b ON a.id = b.id"));
  EXPECT_FALSE(nullable("SELECT id + 1 FROM range(1) GROUP BY id"));
  EXPECT_TRUE(nullable("SELECT id + 1 FROM range(1) GROUP BY ROLLUP (id)"));
}

TEST_F(QueryTest, Joins) {
  ExpectRows({
      {"SELECT * FROM (SELECT id, dept FROM staff WHERE id IN (1, 4)) FULL JOIN depts USING (dept)",
       "NULL, NULL, 3; eng, 1, 1; hr, NULL, 2; ops, 4, NULL"},
      {"SELECT dept, s.dept, d.dept FROM staff s RIGHT JOIN depts d USING (dept) WHERE floor = 2", "hr, NULL, hr"},
      {"SELECT d.* FROM staff s LEFT JOIN depts d USING (dept) WHERE id IN (1, 4)", "NULL, NULL; eng, 1"},
      {"SELECT id, floor FROM staff NATURAL JOIN depts WHERE id > 2", "3, 1"},
      {"SELECT id FROM staff s ANTI JOIN depts d ON s.dept = d.dept AND id > 1", "1; 4; 5; 6"},
      {"SELECT id, floor FROM staff s LEFT JOIN depts d ON s.dept = d.dept AND id > 2 WHERE id < 4",
       "1, NULL; 2, NULL; 3, 1"},
      {"SELECT id FROM staff s LEFT JOIN depts d ON s.dept = d.dept WHERE floor IS NULL", "4; 5; 6"},
      {"SELECT id, floor FROM staff s LEFT JOIN depts d ON floor = (SELECT count(*) FROM staff WHERE boss = s.id) "
       "WHERE id < 5",
       "1, 3; 2, NULL; 3, NULL; 4, 2"},
  });
  ExpectErrors({
      {"SELECT * FROM staff JOIN depts USING (id)", "[UNRESOLVED_USING_COLUMN_FOR_JOIN]"},
      {"SELECT floor FROM staff SEMI JOIN depts USING (dept)", "[UNRESOLVED_COLUMN"},
  });
}

TEST_F(QueryTest, Groups) {
  ExpectRows({
      {"SELECT upper(dept), count(*) FROM staff GROUP BY 1", "ENG, 3; NULL, 1; OPS, 2"},
      {"SELECT pay >= 100 AS high, count(*) n FROM staff GROUP BY high HAVING n > 1 AND max(id) > 3", "false, 2"},
      {"SELECT 'k', boss + 1, count(DISTINCT pay) FROM staff GROUP BY ALL", "k, 2, 2; k, 5, 1; k, NULL, 1"},
      {"SELECT sum(pay) pay FROM staff GROUP BY dept HAVING pay > 60 AND min(pay) < 100", "80"},
      {"SELECT boss + 1 AS boss FROM staff GROUP BY boss + 1 HAVING boss + 1 = 5", "5"},
      {"SELECT sum(pay) total, total / count(*) FROM staff", "450, 75.0"},
      {"SELECT 1 FROM staff HAVING true", "1"},
      {"SELECT boss * 2 + 1 FROM staff GROUP BY 2 * boss", "3; 9; NULL"},
      {"SELECT dept, grouping_id() FROM depts WHERE floor = 1 GROUP BY dept, floor GROUPING SETS ((floor), (dept))",
       "NULL, 2; eng, 1"},
      {"SELECT session_window(timestamp_seconds(boss), '1 second').end FROM staff WHERE id < 3", "1970-01-01 00:00:02"},
      {"SELECT dept, boss, grouping(dept), grouping_id(), sum(pay) FROM staff WHERE id = 4 GROUP BY CUBE (dept, boss)",
       "NULL, 1, 1, 2, 80; NULL, NULL, 1, 3, 80; ops, 1, 0, 0, 80; ops, NULL, 0, 1, 80"},
      {"SELECT boss, sum(boss) FROM staff WHERE id = 5 GROUP BY boss WITH ROLLUP", "4, 4; NULL, 4"},
      {"SELECT count(*) FROM staff GROUP BY GROUPING SETS ((), ())", "6; 6"},
      {"SELECT window.start, count(*) FROM staff GROUP BY window(timestamp_seconds(id), '4 seconds')",
       "1970-01-01 00:00:00, 3; 1970-01-01 00:00:04, 3"},
  });
  ExpectErrors({
      {"SELECT pay FROM staff GROUP BY dept", "[MISSING_AGGREGATION]"},
      {"SELECT pay, count(*) FROM staff", "[MISSING_GROUP_BY]"},
      {"SELECT dept FROM staff GROUP BY dept HAVING pay > 1", "[UNRESOLVED_COLUMN"},
      {"SELECT sum(max(pay)) FROM staff", "[NESTED_AGGREGATE_FUNCTION]"},
      {"SELECT 1 FROM staff WHERE sum(pay) > 1", "[INVALID_WHERE_CONDITION]"},
      {"SELECT count(*) FROM staff GROUP BY 1", "[GROUP_BY_POS_AGGREGATE]"},
      {"SELECT dept FROM staff GROUP BY 2", "[GROUP_BY_POS_OUT_OF_RANGE]"},
      {"SELECT grouping(dept) FROM staff GROUP BY dept", "[UNSUPPORTED_GROUPING_EXPRESSION]"},
      {"SELECT window(now(), '1 minute', '2 minutes')", "PARAMETER_CONSTRAINT_VIOLATION"},
      {"SELECT window(now(), '1 month')", "month"},
      {"SELECT window(now(), '1 minute'), window(now(), '2 minutes')", "cartesian product"},
  });
}

TEST_F(QueryTest, Orders) {
  ExpectOrderedRows({
      {"SELECT name FROM staff ORDER BY pay DESC, 1 DESC LIMIT 2 OFFSET 1", "Cy; Bo"},
      {"SELECT -id AS id FROM staff ORDER BY id LIMIT 2", "-6; -5"},
      {"SELECT dept FROM staff GROUP BY dept ORDER BY sum(pay)", "NULL; ops; eng"},
      {"SELECT count(*) FROM staff GROUP BY dept ORDER BY dept DESC", "2; 3; 1"},
      {"SELECT DISTINCT -boss FROM staff ORDER BY -boss", "NULL; -4; -1"},
      {"SELECT boss, dept FROM staff WHERE id > 3 ORDER BY ALL DESC", "4, ops; 4, NULL; 1, ops"},
      {"SELECT id FROM staff WHERE id < 3 UNION SELECT 0 ORDER BY id DESC", "2; 1; 0"},
  });
  ExpectErrors({
      {"SELECT DISTINCT dept FROM staff ORDER BY pay", "[UNRESOLVED_COLUMN"},
      {"SELECT id FROM staff ORDER BY map(1, 2)", "INVALID_ORDERING_TYPE"},
      {"SELECT id FROM staff ORDER BY max(id)", "aggregate"},
  });
}

TEST_F(QueryTest, WindowFunctions) {
  ExpectOrderedRows({
      {"SELECT count(*) OVER (ORDER BY pay RANGE 20 PRECEDING) FROM staff ORDER BY id", "3; 3; 3; 1; 1; 1"},
      {"SELECT count(*) OVER (ORDER BY pay DESC RANGE 20 PRECEDING) FROM staff ORDER BY id", "1; 3; 3; 3; 1; 1"},
      {"SELECT sum(id) OVER (ORDER BY id ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING) FROM staff ORDER BY id",
       "5; 7; 9; 11; 6; NULL"},
      {"SELECT sum(count(*)) OVER () FROM staff GROUP BY dept HAVING count(*) > 1", "5; 5"},
      {"SELECT explode(array(7, 8)), count(*) OVER () ORDER BY 1", "7, 2; 8, 2"},
  });
  ExpectErrors({
      {"SELECT rank() FROM staff", "[WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE]"},
      {"SELECT rank() OVER () FROM staff", "ORDER BY"},
      {"SELECT 1 FROM staff WHERE rank() OVER (ORDER BY id) = 1", "inside WHERE"},
      {"SELECT sum(id) OVER (ORDER BY name RANGE 1 PRECEDING) FROM staff", "RANGE_FRAME_INVALID_TYPE"},
  });
}

TEST_F(QueryTest, Generators) {
  ExpectRows({
      {"SELECT posexplode(array('a')) AS (p, v), p + 1", "0, a, 1"},
      {"SELECT 1, explode_outer(array())", "1, NULL"},
      {"SELECT explode(collect_set(boss)) FROM staff", "1; 4"},
      {"SELECT floor, t.n FROM depts LATERAL VIEW OUTER explode(array_repeat(0, floor - 2)) t AS n",
       "1, NULL; 2, NULL; 3, 0"},
      {"SELECT * FROM explode(map('a', 1))", "a, 1"},
      {"SELECT floor, n FROM depts, LATERAL explode(sequence(1, floor)) t(n) WHERE floor < 3", "1, 1; 2, 1; 2, 2"},
  });
  ExpectErrors({
      {"SELECT explode(array(1)) + 1", "NESTED_IN_EXPRESSIONS"},
      {"SELECT posexplode(array(1)) AS x", "[UDTF_ALIAS_NUMBER_MISMATCH]"},
  });
}

TEST_F(QueryTest, SetOperations) {
  session_.AddView("a", "VALUES (1), (1), (1), (2), (NULL), (NULL)");
  session_.AddView("b", "VALUES (1L), (1), (3), (NULL)");
  ExpectRows({
      {"SELECT * FROM a INTERSECT SELECT * FROM b", "1; NULL"},
      {"SELECT * FROM a INTERSECT ALL SELECT * FROM b", "1; 1; NULL"},
      {"SELECT * FROM a EXCEPT SELECT * FROM b", "2"},
      {"SELECT * FROM a EXCEPT ALL SELECT * FROM b", "1; 2; NULL"},
      {"SELECT * FROM a UNION SELECT * FROM b", "1; 2; 3; NULL"},
      {"SELECT * FROM (SELECT * FROM a UNION ALL SELECT * FROM b UNION ALL SELECT 2.5) WHERE col1 > 1",
       "2.0; 2.5; 3.0"},
  });
  ExpectErrors({
      {"SELECT 1, 2 UNION SELECT 1", "[NUM_COLUMNS_MISMATCH]"},
      {"SELECT 1 UNION SELECT array(1)", "[INCOMPATIBLE_COLUMN_TYPE]"},
      {"SELECT map(1, 2) EXCEPT SELECT map(1, 2)", "SET_OPERATION_ON_MAP_TYPE"},
  });
}

TEST_F(QueryTest, PivotsAndUnpivots) {
  ExpectRows({
      {"SELECT boss, o_n, o_top, hr_n FROM (SELECT boss, dept, pay FROM staff) "
       "PIVOT (count(*) n, max(pay) top FOR dept IN ('ops' o, 'hr'))",
       "1, 1, 80, NULL; 4, 1, NULL, NULL; NULL, NULL, NULL, NULL"},
      {"SELECT id, field, value FROM staff UNPIVOT (value FOR field IN (pay, boss AS chief)) WHERE id IN (1, 5)",
       "1, pay, 120; 5, chief, 4"},
  });
}

TEST_F(QueryTest, Subqueries) {
  ExpectRows({
      {"SELECT id FROM staff WHERE dept IN (SELECT dept FROM depts)", "1; 2; 3"},
      {"SELECT id FROM staff WHERE dept NOT IN (SELECT dept FROM depts)", ""},
      {"SELECT id FROM staff WHERE dept NOT IN (SELECT dept FROM depts WHERE floor < 3)", "4; 5"},
      {"SELECT id FROM staff WHERE id > 4 AND dept NOT IN (SELECT dept FROM depts WHERE false)", "5; 6"},
      {"SELECT id, dept IN (SELECT dept FROM depts WHERE floor <= id - 2) FROM staff WHERE id > 1",
       "2, false; 3, true; 4, false; 5, NULL; 6, NULL"},
      {"SELECT id, (dept, id) IN (SELECT dept, floor FROM depts) FROM staff WHERE id < 4",
       "1, true; 2, false; 3, NULL"},
      {"SELECT id FROM staff s WHERE id = 6 OR EXISTS (SELECT 1 FROM staff WHERE boss = s.id)", "1; 4; 6"},
      {"SELECT id FROM staff s WHERE pay > (SELECT avg(pay) FROM staff WHERE dept = s.dept)", "1"},
      {"SELECT dept FROM staff s GROUP BY dept HAVING count(*) > (SELECT floor FROM depts WHERE dept = s.dept)", "eng"},
      {"SELECT dept FROM staff s GROUP BY dept HAVING EXISTS (SELECT 1 FROM depts WHERE floor = min(s.id))", "eng"},
      {"SELECT floor, (SELECT floor * 2) FROM depts", "1, 2; 2, 4; 3, 6"},
      {"SELECT floor, (SELECT name FROM staff WHERE id > floor ORDER BY pay DESC, id LIMIT 1) FROM depts",
       "1, Bo; 2, Cy; 3, Di"},
      {"SELECT floor, n FROM depts, LATERAL (SELECT floor + 10 n UNION ALL SELECT id FROM staff WHERE id = floor * 6)",
       "1, 11; 1, 6; 2, 12; 3, 13"},
      {"SELECT floor, id FROM depts d LEFT JOIN LATERAL (SELECT id FROM staff WHERE dept = d.dept) ON id > 2",
       "1, 3; 2, NULL; 3, NULL"},
  });
  ExpectErrors({
      {"SELECT (SELECT id FROM staff)", "[SCALAR_SUBQUERY_TOO_MANY_ROWS]"},
      {"SELECT (SELECT 1, 2)", "MORE_THAN_ONE_OUTPUT_COLUMN"},
      {"SELECT 1 IN (SELECT 1, 2)", "IN_SUBQUERY_LENGTH_MISMATCH"},
  });
}

TEST_F(QueryTest, CorrelatedCountOfNoRowsIsZero) {
  ExpectRows({
      {"SELECT floor, (SELECT count(*) + 1 FROM staff WHERE dept = d.dept) FROM depts d", "1, 4; 2, 1; 3, 1"},
      {"SELECT floor, (SELECT count(*) FROM staff WHERE id > floor * 2) FROM depts", "1, 4; 2, 2; 3, 0"},
      {"SELECT floor, (SELECT count(*) FROM staff WHERE dept = d.dept HAVING count(*) < 2) FROM depts d",
       "1, NULL; 2, 0; 3, 0"},
      {"SELECT floor, (SELECT count(*) FROM staff WHERE dept = d.dept GROUP BY dept) FROM depts d",
       "1, 3; 2, NULL; 3, NULL"},
      {"SELECT floor FROM depts d WHERE 0 IN (SELECT count(*) FROM staff WHERE dept = d.dept)", "2; 3"},
      {"SELECT floor, n FROM depts d, LATERAL (SELECT count(*) n FROM staff WHERE dept = d.dept)", "1, 3; 2, 0; 3, 0"},
  });
}

TEST_F(QueryTest, ManySubqueriesDoNotMultiply) {
  std::string sum = "0";
  for (int i = 0; i < 40; ++i) sum += " + (SELECT count(*) FROM depts WHERE floor < id)";
  EXPECT_EQ(session_.Show("SELECT " + sum + " FROM staff WHERE id = 3"), "80");
}

TEST_F(QueryTest, ConstantsFailOnlyWhereRowsReachThem) {
  ExpectRows({
      {"SELECT if(id > 0, 1, abs(1 / 0)) FROM staff WHERE id = 1", "1.0"},
      {"SELECT s FROM (SELECT s, s RLIKE '^[0-9]+$' ok FROM VALUES ('7'), ('x') v(s)) WHERE ok AND int(s) > 1", "7"},
  });
}

TEST_F(QueryTest, RefusesWhatIsTooDeepOrTooLarge) {
  session_.AddView("itself", "SELECT * FROM itself");
  std::vector<ast::ExprPtr> levels{ast::MakeColumnRef({"id"})};
  while (levels.size() <= kMaxPlanDepth) levels.push_back(ast::MakeCall("abs", {levels.back()}));
  Thread([&] {
    ExpectErrors({{"SELECT * FROM itself", "nested more than 5000 levels"}});
    const auto select = ast::MakeRelation(ast::Select{{levels.back()}}, {Must(ParseQuery("TABLE staff"))});
    EXPECT_THAT(ErrorOf(session_.Run(select)), HasSubstr("nested more than 5000 levels"));
  }).Join();
  // One at a time: unoptimized destructors would nest deeper than the thread sanitizer's 65,536 calls.
  while (!levels.empty()) levels.pop_back();
}

}  // namespace
}  // namespace spate
