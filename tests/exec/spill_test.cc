#include <random>

#include "spate/base/memory_budget.h"
#include "tests/exec/split_table.h"
#include "tests/support/check.h"
#include "tests/support/sql.h"

namespace spate {
namespace {

TablePtr DrawTable(size_t rows, int64_t keys, std::mt19937& chance) {
  TestRows drawn;
  for (int64_t id = 0; id < static_cast<int64_t>(rows); ++id) {
    const auto key = static_cast<int64_t>(chance() % keys);
    drawn.push_back({id, key == 0 ? Value() : Value(key), std::string(chance() % 4, static_cast<char>('a' + key % 3))});
  }
  return std::make_shared<SplitTable>(Schema{{"id", TypeId::kLong}, {"k", TypeId::kLong}, {"s", TypeId::kString}},
                                      drawn, 2500);
}

class SpillTest : public testing::TestWithParam<const char*> {};

TEST_P(SpillTest, AnyMemoryLimitGivesTheSameRows) {
  std::mt19937 chance(1);
  TestSession session;
  session.AddTable("a", DrawTable(20'000, 6000, chance));
  session.AddTable("b", DrawTable(4000, 9000, chance));
  const auto run = [&] {
    std::vector<std::string> rows = Must(session.Run(GetParam())).rows;
    if (!std::string_view(GetParam()).ends_with("-- in order")) std::ranges::sort(rows);
    return rows;
  };
  const std::vector<std::string> expected = run();
  ASSERT_GT(expected.size(), 1000);

  const TempFolder folder;
  for (const size_t limit : {size_t{1}, size_t{200'000}, size_t{1'000'000}}) {
    MemoryBudget budget(limit, 2, folder.path());
    session.UseMemory(&budget);
    EXPECT_TRUE(run() == expected) << "under " << limit << " bytes";
    EXPECT_EQ(budget.held(), 0);
  }
  MemoryBudget without_disk(1, 2, folder / "missing");
  session.UseMemory(&without_disk);
  EXPECT_THAT(ErrorOf(session.Run(GetParam())), testing::HasSubstr("spill file"));
}

INSTANTIATE_TEST_SUITE_P(
    Queries, SpillTest,
    testing::Values(
        "SELECT k, count(*), sum(id), first(id), last(s), collect_list(id) FROM a GROUP BY k",
        "SELECT k, count(DISTINCT s), max(s) FROM a GROUP BY k", "SELECT DISTINCT k, s FROM a",
        "SELECT explode(sequence(1, n)) FROM (SELECT count(DISTINCT k) + count(*) n FROM a)",
        "SELECT k, session_window(timestamp_seconds(id), '1 hour') w, first(s), count(*) FROM a GROUP BY k, w",
        "SELECT * FROM a ORDER BY s DESC -- in order",
        "SELECT id, array(s) FROM a ORDER BY k % 100 NULLS LAST, length(s) -- in order",
        "SELECT * FROM a ORDER BY id DESC -- in order", "SELECT * FROM a JOIN b ON a.k = b.k",
        "SELECT * FROM a FULL JOIN b ON a.k <=> b.k AND a.id > b.id",
        "SELECT * FROM a ANTI JOIN b ON a.k = b.k AND a.s = b.s", "SELECT id, k IN (SELECT k FROM b) FROM a",
        "SELECT id, row_number() OVER w, sum(id) OVER w FROM a WINDOW w AS (PARTITION BY k % 999 ORDER BY s)"));

}  // namespace
}  // namespace spate
