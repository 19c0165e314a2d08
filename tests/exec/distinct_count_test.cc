#include <random>

#include "tests/exec/split_table.h"
#include "tests/support/check.h"
#include "tests/support/sql.h"

namespace spate {
namespace {

TablePtr DrawTable(size_t rows, std::mt19937& chance) {
  const auto draw = [&](int64_t values) {
    return chance() % 5 ? Value(static_cast<int64_t>(chance() % values)) : Value();
  };
  TestRows drawn;
  for (size_t row = 0; row < rows; ++row) drawn.push_back({draw(4), draw(300), draw(7)});
  return std::make_shared<SplitTable>(Schema{{"k", TypeId::kLong}, {"a", TypeId::kLong}, {"b", TypeId::kLong}}, drawn,
                                      400);
}

TEST(DistinctCountTest, AgreesWithTheSizeOfASetAndLeavesOtherAggregatesAlone) {
  const std::string others =
      "count(*), sum(a), first(b), last(a), collect_list(a), sum(DISTINCT b), "
      "count(a) FILTER (WHERE b > 3), min(12 / b) FILTER (WHERE b > 0)";
  const std::string counts =
      "count(DISTINCT a), count(DISTINCT k), count(DISTINCT a, b), count(DISTINCT 1), count(DISTINCT NULL), "
      "count(DISTINCT 12 / b) FILTER (WHERE b > 0), count(DISTINCT array(b))";
  const std::string sizes =
      "size(collect_set(a)), size(collect_set(k)), size(collect_set(a * 10 + b)), size(collect_set(1)), 0, "
      "size(collect_set(nullif(b, 0))), size(collect_set(array(b)))";
  std::mt19937 chance(1);
  for (const size_t size : {0, 1, 30, 3000}) {
    TestSession session;
    session.AddTable("t", DrawTable(size, chance));
    for (const char* grouping : {"", "GROUP BY k", "GROUP BY a % 3, b", "GROUP BY ROLLUP (k, b)"}) {
      const auto run = [&](const std::string& columns) {
        std::vector<std::string> rows = Must(session.Run(Format("SELECT {} FROM t {}", columns, grouping))).rows;
        std::ranges::sort(rows);
        return rows;
      };
      SCOPED_TRACE(Format("{} rows {}", size, grouping));
      EXPECT_EQ(run(counts), run(sizes));
      EXPECT_EQ(run(others + ", " + counts), run(others + ", " + sizes));
    }
  }
}

TEST(DistinctCountTest, TakesAllZerosAndAllNansForOne) {
  EXPECT_EQ(TestSession().Show("SELECT count(DISTINCT x), count(DISTINCT map(1, x)) "
                               "FROM VALUES (0D), (-0D), (double('nan')), (-double('nan')) v(x)"),
            "2, 2");
}

}  // namespace
}  // namespace spate
