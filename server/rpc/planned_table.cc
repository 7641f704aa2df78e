#include "server/rpc/planned_table.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <type_traits>
#include <utility>

#include "absl/strings/str_cat.h"

#include "base/text.h"
#include "core/resample/options.h"

namespace ballast::server {
namespace {

constexpr std::string_view kUsualFeatures = "features";

}  // namespace

const PlannedColumn* FindPlannedColumn(const PlannedColumns& columns, std::string_view name) {
  const auto found = std::ranges::find(columns, name, &PlannedColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

absl::Status CheckPlannedLabel(const PlannedColumns& columns, std::string_view label) {
  if (FindPlannedColumn(columns, label) != nullptr) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("`label` must be the exact name of a column, which ", Quoted(label), " is not"));
}

template <typename Options>
std::vector<const PlannedColumn*> UnnamedColumns(const PlannedColumns& columns,
                                                 const Options& options) {
  std::set<std::string_view> named = {options.label(), options.group(), options.row_number()};
  for (const auto* list :
       {&options.carry(), &options.categorical(), &options.identifiers(), &options.numeric()}) {
    named.insert(list->begin(), list->end());
  }
  if constexpr (std::is_same_v<Options, v1::OversampleOptions>) {
    named.insert(options.labels().begin(), options.labels().end());
  }
  std::vector<const PlannedColumn*> unnamed;
  for (const PlannedColumn& column : columns) {
    if (!named.contains(column.name())) unnamed.push_back(&column);
  }
  return unnamed;
}

template <typename Options>
absl::Status ChooseFeatures(const PlannedColumns& columns, std::string_view features,
                            Options& options) {
  const std::vector<const PlannedColumn*> unnamed = UnnamedColumns(columns, options);
  const bool is_stated = !features.empty();
  const PlannedColumn* chosen = FindPlannedColumn(columns, is_stated ? features : kUsualFeatures);
  const bool has_vectors = chosen != nullptr && chosen->type() == PlannedColumn::VECTOR;
  if (is_stated && !has_vectors) {
    return absl::InvalidArgumentError(absl::StrCat(
        "`features` must name a column of vectors, which ", Quoted(features), " is not"));
  }
  if (!has_vectors || (!is_stated && std::ranges::count(unnamed, chosen) == 0)) {
    return absl::OkStatus();
  }
  options.add_numeric(chosen->name());
  for (const PlannedColumn* column : unnamed) {
    if (column != chosen) options.add_carry(column->name());
  }
  return absl::OkStatus();
}

template <typename Options>
v1::PlanStep::CountClasses CountStep(const PlannedColumns& columns, const Options& options,
                                     int shards) {
  v1::PlanStep::CountClasses count;
  count.set_shards(shards);
  count.set_max_classes(table::kMaxClasses);
  std::set<std::string_view> unused(options.carry().begin(), options.carry().end());
  unused.insert(options.identifiers().begin(), options.identifiers().end());
  if constexpr (std::is_same_v<Options, v1::OversampleOptions>) {
    unused.insert(options.labels().begin(), options.labels().end());
  }
  for (const PlannedColumn& column : columns) {
    if (column.type() == PlannedColumn::VECTOR && !unused.contains(column.name())) {
      count.add_vectors(column.name());
    }
  }
  return count;
}

template std::vector<const PlannedColumn*> UnnamedColumns(const PlannedColumns&,
                                                          const v1::OversampleOptions&);
template absl::Status ChooseFeatures(const PlannedColumns&, std::string_view,
                                     v1::OversampleOptions&);
template absl::Status ChooseFeatures(const PlannedColumns&, std::string_view,
                                     v1::UndersampleOptions&);
template v1::PlanStep::CountClasses CountStep(const PlannedColumns&, const v1::OversampleOptions&,
                                              int);
template v1::PlanStep::CountClasses CountStep(const PlannedColumns&, const v1::UndersampleOptions&,
                                              int);

absl::StatusOr<ShardedClasses> ReadCountOutcome(const v1::PlanOutcome& outcome, int number,
                                                int shards) {
  std::map<std::string_view, std::vector<double>> by_label;
  for (const v1::PlanOutcome::ClassRows& entry : outcome.classes()) {
    if (entry.rows() < 1 || entry.rows() > resample::kMaxClassRows || entry.shard() < 0 ||
        entry.shard() >= shards) {
      return BadOutcomeError(number,
                             absl::StrCat("from 1 to ", resample::kMaxClassRows,
                                          " rows in each entry, and shards below ", shards));
    }
    by_label.try_emplace(entry.label(), shards).first->second[entry.shard()] += entry.rows();
    if (std::ssize(by_label) > table::kMaxClasses) return BadOutcomeError(number, "fewer classes");
  }
  if (by_label.empty()) return BadOutcomeError(number, "at least one class");
  ShardedClasses counted;
  for (auto& [label, rows] : by_label) {
    counted.classes.names.Add(label);
    counted.classes.counts.push_back(std::reduce(rows.begin(), rows.end()));
    counted.shard_rows.push_back(std::move(rows));
  }
  return counted;
}

absl::Status BadOutcomeError(int number, std::string_view needed) {
  return absl::InvalidArgumentError(
      absl::StrCat("outcome ", number, " does not answer its step, which needs ", needed));
}

}  // namespace ballast::server
