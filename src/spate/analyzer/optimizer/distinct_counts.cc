#include <algorithm>

#include "spate/analyzer/optimizer/passes.h"
#include "spate/functions/registry.h"
#include "spate/types/column_ops.h"

namespace spate::analysis {
namespace {

bool IsDistinctCount(const plan::AggregateCall& call) { return call.function->name == "count[distinct]"; }

bool CanSplit(const Plan& plan) {
  const auto* aggregate = plan.as<plan::Aggregate>();
  return aggregate && std::ranges::any_of(aggregate->aggregates, IsDistinctCount) && !plan.streaming &&
         !aggregate->session_key && !plan.input().as<plan::TimeWindow>() && HasOnlyDeterministicExprs(plan.node);
}

Result<plan::AggregateCall> BindAggregate(std::string name, Exprs arguments, const Settings& settings) {
  const auto& binder = std::get<AggregateBinder>(FunctionRegistry::Builtins().Find(name)->binder);
  const std::vector<std::string> labels(arguments.size());
  CallSite site{.settings = settings, .name = std::move(name), .arguments = std::move(arguments)};
  site.texts = site.names = labels;
  auto function = std::make_shared<const AggregateFunction>(SPATE_TRY(binder(site)));
  return plan::AggregateCall{std::move(function), std::move(site.arguments)};
}

Result<ExprPtr> ResultWithoutRows(const AggregateFunction& function) {
  const std::unique_ptr<Accumulator> accumulator = function.make_accumulator();
  accumulator->Resize(1);
  return MakeLiteral(SPATE_TRY(accumulator->Finish(AllRows(1))).GetValue(0), function.type);
}

ExprPtr NullLike(const Expr& expr) { return MakeLiteral(Value(), expr.type); }

// Each row is copied once for each distinct count, and once for all the other aggregates. The lower aggregation groups
// by the counted values too, and computes the others. The upper one counts its groups, and passes the others on.
class Split {
 public:
  Split(const Plan& plan, const Settings& settings)
      : plan_(plan), aggregate_(*plan.as<plan::Aggregate>()), settings_(settings) {}

  Result<PlanPtr> Build() {
    const auto& calls = aggregate_.aggregates;
    const bool has_others = !std::ranges::all_of(calls, IsDistinctCount);
    expand_.projections.resize(static_cast<size_t>(std::ranges::count_if(calls, IsDistinctCount)) + has_others);
    for (const ExprPtr& key : aggregate_.keys) {
      upper_.keys.push_back(GroupBy(Copied(key)));
      results_.push_back(MakeColumnRef(upper_output_.emplace_back(NewAttributeFor(*upper_.keys.back(), "key"))));
    }
    ExprPtr is_other, was_other;
    if (has_others) {
      is_other = OnlyInCopy(expand_.projections.size() - 1, MakeLiteral(true, TypeId::kBoolean));
      was_other = GroupBy(is_other);
    }
    for (const plan::AggregateCall& call : calls)
      SPATE_TRY(IsDistinctCount(call) ? AddCount(call) : AddOther(call, is_other, was_other));

    PlanPtr built = MakePlan(std::move(expand_), plan_.inputs, std::move(expanded_));
    built = MakePlan(std::move(lower_), {built}, Concatenated(std::move(lower_keys_), lower_values_));
    built = MakePlan(std::move(upper_), {built}, std::move(upper_output_));
    return MakePlan(plan::Project{std::move(results_)}, {built}, plan_.output);
  }

 private:
  Status AddCount(const plan::AggregateCall& call) {
    Exprs values;
    for (const ExprPtr& argument : call.arguments) {
      const ExprPtr value = call.filter ? MakeCase({call.filter, argument, NullLike(*argument)}) : argument;
      values.push_back(GroupBy(OnlyInCopy(counts_, value)));
    }
    ++counts_;
    results_.push_back(AddUpper(SPATE_TRY(BindAggregate("count", std::move(values), settings_))));
    return {};
  }

  Status AddOther(plan::AggregateCall call, const ExprPtr& is_other, const ExprPtr& was_other) {
    for (ExprPtr& argument : call.arguments) argument = Copied(argument);
    // Not AND, which goes on to its second term when the first is null.
    call.filter = call.filter ? MakeCase({is_other, Copied(call.filter), NullLike(*is_other)}) : is_other;
    const AggregateFunction& function = *call.function;
    const ExprPtr value = MakeColumnRef(lower_values_.emplace_back(NewAttribute({function.name, function.type})));
    lower_.aggregates.push_back(std::move(call));

    plan::AggregateCall pick = SPATE_TRY(BindAggregate("first", {value}, settings_));
    pick.filter = was_other;
    const ExprPtr picked = AddUpper(std::move(pick));
    // Without keys there is a row even for no input, of which the lower aggregation makes none.
    const ExprPtr fallback = aggregate_.keys.empty() ? SPATE_TRY(ResultWithoutRows(function)) : nullptr;
    results_.push_back(fallback ? MakeCoalesce({picked, fallback}) : picked);
    return {};
  }

  // The expression over copies of the columns that it reads.
  ExprPtr Copied(const ExprPtr& expr) {
    for (const ColumnId id : ColumnsOf(*expr)) {
      if (copies_.contains(id)) continue;
      const Attribute& column = plan_.input().output[*FindColumn(plan_.input().output, id)];
      for (Exprs& projection : expand_.projections) projection.push_back(MakeColumnRef(column));
      copies_.emplace(id, MakeColumnRef(expanded_.emplace_back(NewAttribute(column.field))));
    }
    return Substitute(expr, copies_);
  }

  // A column that is null in all other copies of a row.
  ExprPtr OnlyInCopy(size_t copy, const ExprPtr& value) {
    for (Exprs& projection : expand_.projections) projection.push_back(NullLike(*value));
    expand_.projections[copy].back() = value;
    return MakeColumnRef(expanded_.emplace_back(NewAttribute({"value", value->type})));
  }

  ExprPtr GroupBy(const ExprPtr& key) {
    lower_.keys.push_back(key);
    return MakeColumnRef(lower_keys_.emplace_back(NewAttributeFor(*key, "key")));
  }

  ExprPtr AddUpper(plan::AggregateCall call) {
    upper_output_.push_back(NewAttribute({call.function->name, call.function->type, call.function->nullable}));
    upper_.aggregates.push_back(std::move(call));
    return MakeColumnRef(upper_output_.back());
  }

  const Plan& plan_;
  const plan::Aggregate& aggregate_;
  const Settings& settings_;
  size_t counts_ = 0;
  Substitutions copies_;
  plan::Expand expand_;
  Attributes expanded_;
  plan::Aggregate lower_;
  Attributes lower_keys_;
  Attributes lower_values_;
  plan::Aggregate upper_;
  Attributes upper_output_;
  Exprs results_;
};

}  // namespace

Result<PlanPtr> SplitDistinctCounts(const PlanPtr& plan, const Settings& settings) {
  std::vector<PlanPtr> inputs;
  for (const PlanPtr& input : plan->inputs) inputs.push_back(SPATE_TRY(SplitDistinctCounts(input, settings)));
  const PlanPtr rebuilt = WithInputs(plan, std::move(inputs));
  return CanSplit(*rebuilt) ? Split(*rebuilt, settings).Build() : rebuilt;
}

}  // namespace spate::analysis
