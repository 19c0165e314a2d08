#include <algorithm>
#include <random>

#include "spate/analyzer/analyzer.h"
#include "spate/exec/evaluator.h"
#include "spate/exec/planner.h"
#include "spate/functions/registry.h"
#include "spate/sql/parser.h"
#include "spate/types/column_ops.h"
#include "spate/types/row_codec.h"
#include "tests/support/check.h"
#include "tests/support/fixtures.h"
#include "tests/support/sql.h"

namespace spate {
namespace {

constexpr std::string_view kCalls[] = {"count(i)",
                                       "count(DISTINCT i, s)",
                                       "count_if(i > 3)",
                                       "regr_count(i, d)",
                                       "sum(i)",
                                       "sum(d)",
                                       "sum(m)",
                                       "sum(DISTINCT i)",
                                       "sum(make_ym_interval(i))",
                                       "try_sum(i)",
                                       "try_sum(i * 500000000000000000)",
                                       "avg(i)",
                                       "avg(m)",
                                       "avg(make_dt_interval(i))",
                                       "try_avg(m)",
                                       "regr_avgx(i, d)",
                                       "regr_avgy(m, d)",
                                       "min(i)",
                                       "min(s)",
                                       "min(m)",
                                       "max(d)",
                                       "max(struct(i, s))",
                                       "min_by(s, i)",
                                       "max_by(array(i, i), s)",
                                       "bool_and(i > 0)",
                                       "bool_or(i > 7)",
                                       "first(s)",
                                       "first(i, true)",
                                       "last(map(1, i))",
                                       "last(s, true)",
                                       "bit_and(i | 5)",
                                       "bit_or(i)",
                                       "bit_xor(i)",
                                       "product(d)",
                                       "var_samp(d)",
                                       "var_pop(d)",
                                       "stddev_samp(d)",
                                       "stddev_pop(d)",
                                       "skewness(d)",
                                       "kurtosis(d)",
                                       "covar_samp(i, d)",
                                       "covar_pop(i, d)",
                                       "corr(id, d)",
                                       "regr_r2(d, id)",
                                       "regr_slope(i, d)",
                                       "regr_intercept(i, d)",
                                       "regr_sxx(i, d)",
                                       "regr_syy(i, d)",
                                       "regr_sxy(i, d)",
                                       "collect_list(s)",
                                       "collect_list(array(i))",
                                       "collect_set(s)",
                                       "listagg(s, ',')",
                                       "listagg(s) WITHIN GROUP (ORDER BY i DESC)",
                                       "mode(i)",
                                       "median(m)",
                                       "percentile(d, array(0.1, 0.9), i)",
                                       "percentile_cont(0.3) WITHIN GROUP (ORDER BY i)",
                                       "percentile_disc(0.3) WITHIN GROUP (ORDER BY i DESC)",
                                       "percentile_approx(d, 0.4)",
                                       "histogram_numeric(id, 1000)",
                                       "approx_count_distinct(s)",
                                       "approx_count_distinct(id, 0.2)",
                                       "bitmap_construct_agg(i * 100)",
                                       "bitmap_or_agg(binary(s))",
                                       "bitmap_and_agg(binary(s))"};

// The only aggregate of a query, and its arguments in every row.
struct BoundCall {
  std::shared_ptr<const AggregateFunction> function;
  Block arguments;
};

BoundCall Bind(TestSession& session, std::string_view sql) {
  BoundCall bound;
  // Not optimized, which would take count(DISTINCT) apart.
  const PlanPtr query = Must(Analyze(Must(ParseQuery(sql)), session, session.context()));
  ForEachNode(*query, [&](const Plan& node) {
    if (!node.as<plan::Aggregate>()) return;
    const plan::AggregateCall& call = node.as<plan::Aggregate>()->aggregates[0];
    const Block rows = Concat(SchemaOf(node.input().output), Must(Collect(node.inputs[0], session.context())));
    bound = {call.function, Must(Evaluator(call.arguments, node.input().output).Evaluate(rows, session.context()))};
  });
  return bound;
}

// As a checkpoint would hold it.
Column Stored(const Column& states, const DataType& type) {
  const RowCodec codec({type}, RowCodec::Use::kValues);
  const EncodedRows encoded = codec.Encode({&states, 1}, states.size());
  std::vector<std::string_view> rows;
  for (size_t row = 0; row < encoded.size(); ++row) rows.push_back(encoded[row]);
  return codec.Decode(rows)[0];
}

void ExpectSameValues(const Column& actual, const Column& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t row = 0; row < expected.size(); ++row) {
    if (expected.type().is(TypeId::kDouble) && !expected.IsNull(row) && !actual.IsNull(row)) {
      const double value = expected.Get<double>(row);
      EXPECT_NEAR(actual.Get<double>(row), value, 1e-9 * std::max(1.0, std::abs(value)));
    } else {
      EXPECT_TRUE(actual.GetValue(row) == expected.GetValue(row)) << "group " << row;
    }
  }
}

TEST(AggregateStateTest, ListsEveryAggregate) {
  for (const Function& function : FunctionRegistry::Builtins().functions()) {
    if (!std::holds_alternative<AggregateBinder>(function.binder)) continue;
    EXPECT_THAT(kCalls, ::testing::Contains(::testing::StartsWith(Format("{}(", function.info.name))));
  }
}

TEST(AggregateStateTest, MergingAnySplitGivesTheSameResult) {
  constexpr size_t kRows = 120;
  constexpr GroupId kGroups = 6;
  std::mt19937 random(1);
  const auto maybe = [&](Value value) { return random() % 5 == 0 ? Value() : value; };
  std::vector<std::vector<Value>> rows;
  for (int id = 0; id < int{kRows}; ++id) {
    rows.push_back({id, maybe(static_cast<int>(random() % 10)), maybe(random() % 4000 / 1000.0 - 1),
                    maybe(std::string(random() % 30, static_cast<char>('a' + random() % 3))),
                    maybe(Int128{random() % 9999})});
  }
  TestSession session;
  session.AddTable("t", "id int, i int, d double, s string, m decimal(6, 2)", rows);
  const Buffer<GroupId> all = AllRows(kGroups);

  for (const std::string_view call : kCalls) {
    SCOPED_TRACE(call);
    const auto [function, arguments] = Bind(session, Format("SELECT {} FROM t", call));
    const auto whole = function->make_accumulator(), part = function->make_accumulator(),
               merged = function->make_accumulator();
    for (Accumulator* accumulator : {whole.get(), part.get(), merged.get()}) accumulator->Resize(kGroups);
    for (int round = 0; round < 4; ++round) {
      // The last group stays empty.
      std::vector<GroupId> groups(kRows);
      for (GroupId& group : groups) group = random() % (kGroups - 1);
      Must(whole->Add(groups, arguments.columns));
      for (size_t begin = 0, count = 0; begin < kRows; begin += count) {
        count = std::min<size_t>(1 + random() % 40, kRows - begin);
        Must(part->Add(GroupIds(groups).subspan(begin, count), Slice(arguments, begin, count).columns));
        const Column states = part->State(all);
        ASSERT_TRUE(states.type() == function->state_type);
        Must(merged->Merge(all, Stored(states, function->state_type)));
        part->Reset(all);
      }
      const Column expected = Must(whole->Finish(all));
      ASSERT_TRUE(expected.type() == function->type);
      ExpectSameValues(Must(merged->Finish(all)), expected);
      whole->Reset(all);
      merged->Reset(all);
    }
  }
}

// Checkpoints hold these, so a change here needs a new version of the state format.
TEST(AggregateStateTest, KeepsItsLayout) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"count(x)", "count bigint 3"},
      {"sum(x)", "sum bigint 5"},
      {"sum(x * 0.5)", "sum struct<sum:decimal(38,1),count:bigint> {2.5, 3}"},
      {"mean(x)", "avg struct<sum:double,count:bigint> {5.0, 3}"},
      {"try_sum(x * 3000000000000000000)", "try_sum struct<sum:bigint,count:bigint> {NULL, 0}"},
      {"every(x > 1)", "min boolean false"},
      {"last(x, true)", "last[ignore nulls] struct<value:int> {1}"},
      {"max_by(-x, x)", "max_by struct<value:int,ordering:int> {-3, 3}"},
      {"variance(x * 3)", "var_samp struct<n:double,mean:double,m2:double> {3.0, 5.0, 24.0}"},
      {"covar_pop(x * 3, 1)",
       "covar_pop struct<n:double,x_mean:double,y_mean:double,xy:double,xx:double,yy:double> {3.0, 5.0, 1.0, 0.0, "
       "24.0, 0.0}"},
      {"collect_set(x)", "collect_set array<int> [3, 1]"},
      {"listagg(x)", "listagg array<struct<value:string>> [{3}, {1}, {1}]"},
      {"median(x)", "percentile array<struct<value:int,count:bigint>> [{3, 1}, {1, 2}]"},
      {"count(DISTINCT x)", "count[distinct] array<struct<argument0:int>> [{3}, {1}]"},
      {"approx_count_distinct(x)", "approx_count_distinct[9] binary [EC 01 D7 04]"},
      {"percentile_approx(nullif(x, 1), 0.5)", "percentile_approx[10000] binary [00 00 00 00 00 00 08 40 01 00]"},
      {"histogram_numeric(1, 2)", "histogram_numeric binary [00 00 00 00 00 00 F0 3F 00 00 00 00 00 00 08 40]"},
      {"bitmap_construct_agg(x * 3)", "bitmap_construct_agg binary [08 02]"},
  };
  TestSession session;
  session.AddTable("t", "x int", {{3}, {1}, {1}});
  for (const auto& [call, expected] : cases) {
    const auto [function, arguments] = Bind(session, Format("SELECT {} FROM t", call));
    const auto accumulator = function->make_accumulator();
    accumulator->Resize(1);
    Must(accumulator->Add(Buffer<GroupId>(arguments.rows, 0), arguments.columns));
    const Block state{{accumulator->State(AllRows(1))}, 1};
    EXPECT_EQ(Format("{} {} {}", function->name, function->state_type.ToString(), RowTexts({&state, 1})[0]), expected);
  }
}

}  // namespace
}  // namespace spate
