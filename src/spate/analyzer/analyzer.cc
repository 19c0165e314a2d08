#include "spate/analyzer/analyzer.h"

#include <algorithm>

#include "spate/analyzer/binder/expr_binder.h"
#include "spate/analyzer/fold.h"
#include "spate/analyzer/optimize_with.h"
#include "spate/analyzer/optimizer/passes.h"

namespace spate {

Result<PlanPtr> Analyze(const ast::RelationPtr& query, Resolver& resolver, const Context& context) {
  analysis::Analysis shared{resolver, context};
  const analysis::Binder binder{shared};
  const analysis::RelationPtr bound = SPATE_TRY(binder.Bind(query));
  shared.second_pass =
      std::ranges::any_of(shared.volatile_queries, [](const auto& entry) { return entry.second.uses > 1; });
  return (shared.second_pass ? SPATE_TRY(binder.Bind(query)) : bound)->VisiblePlan();
}

Result<ExprPtr> AnalyzeExpr(const ast::ExprPtr& expr, const Attributes& columns, Resolver& resolver,
                            const Context& context) {
  analysis::Analysis shared{resolver, context};
  const analysis::Binder binder{shared};
  analysis::ExprBinder exprs(binder, std::make_shared<const analysis::Relation>(
                                         analysis::Relation{.columns = analysis::NameColumns(columns)}));
  const analysis::Term term = SPATE_TRY(exprs.Bind(*expr));
  if (exprs.deferred().entries().empty()) return analysis::FoldWithin(term.expr, context);
  return AnalysisError("UNSUPPORTED_EXPR_FOR_OPERATOR",
                       "\"{}\" must be computed from one row, without aggregates, windows or subqueries.", term.text);
}

Result<PlanPtr> Optimize(const PlanPtr& plan, const Context& context) {
  return OptimizeWith(plan, context, [](const PlanPtr& same) { return same; });
}

Result<PlanPtr> OptimizeWith(const PlanPtr& plan, const Context& context, FunctionRef<PlanPtr(const PlanPtr&)> pass) {
  PlanPtr optimized = analysis::FoldConstants(plan, context);
  optimized = SPATE_TRY(analysis::PushFilters(optimized, *context.settings));
  optimized = analysis::PruneColumns(pass(optimized), plan->output, *context.settings);
  optimized = SPATE_TRY(analysis::SplitDistinctCounts(optimized, *context.settings));
  optimized = analysis::MergeProjections(analysis::ProjectTo(optimized, plan->output));
  // The passes keep ids, but a column may have lost the name or the nullability that it had at the top.
  const auto* project = optimized->as<plan::Project>();
  if (project) return MakePlan(*project, optimized->inputs, plan->output);
  const auto same = [](const Attribute& a, const Attribute& b) {
    return a.field.name == b.field.name && a.field.nullable == b.field.nullable && a.field.metadata == b.field.metadata;
  };
  if (std::ranges::equal(optimized->output, plan->output, same)) return optimized;
  return MakePlan(plan::Project{analysis::RefsTo(optimized->output)}, {optimized}, plan->output);
}

}  // namespace spate
