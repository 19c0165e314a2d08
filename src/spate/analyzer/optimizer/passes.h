#pragma once

#include "spate/analyzer/plan_edit.h"

// The optimizer's passes, in the order in which they run. Each keeps the ids of the output's columns.
namespace spate::analysis {

PlanPtr FoldConstants(const PlanPtr& plan, const Context& context);

// Moves each term of a filter or a join condition as far down as it may go, orders inner joins so that each has a
// condition if it can, and finds the keys of joins and the predicates of scans. The columns may change their order.
Result<PlanPtr> PushFilters(const PlanPtr& plan, const Settings& settings);

// Reads and computes only what the `needed` columns depend on.
PlanPtr PruneColumns(const PlanPtr& plan, const Attributes& needed, const Settings& settings);

// Turns count(DISTINCT) into two aggregations. The values are then keys, which threads share and which can spill.
Result<PlanPtr> SplitDistinctCounts(const PlanPtr& plan, const Settings& settings);

// Joins projections that follow one another, drops those that do nothing, and brings each limit next to its sort.
PlanPtr MergeProjections(const PlanPtr& plan);

}  // namespace spate::analysis
