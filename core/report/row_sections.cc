#include "core/report/row_sections.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

#include "base/number_text.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/model/one_hot.h"
#include "core/report/charts.h"
#include "core/report/drift.h"
#include "core/report/projection.h"
#include "core/report/sample.h"
#include "core/report/sections.h"

namespace ballast::report {
namespace {

constexpr size_t kMostDrifts = 12;
// In standard deviations. A few outliers would otherwise have the components to themselves.
constexpr double kFarthest = 3;

absl::Status AddProjections(const RowSample& sample, SideNames names, ThreadPool& pool,
                            std::vector<Markup>& parts) {
  const bool sparse = table::HasSparseVectors(sample.rows, sample.roles);
  const table::Scaling scaling = sparse ? table::Scaling::kNone : table::Scaling::kStandard;
  ASSIGN_OR_RETURN(table::FittedEncoding fitted,
                   table::FitEncoding(sample.rows, sample.roles, {.scaling = scaling}, pool));
  table::Matrix features = model::OneHot(fitted.encoding, std::move(fitted.features), pool);
  if (!sparse) {
    for (double& value : features.Widen(pool)) value = std::clamp(value, -kFarthest, kFarthest);
  }
  const Projection projection = Project(features.view(), sample.real_rows);
  const auto axis = [&](int component) {
    return absl::StrFormat("Component %d (%.0f%% of the variance)", component + 1,
                           100 * projection.variance_shares[component]);
  };
  std::vector<int32_t> order(sample.kinds.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937_64());
  for (int kind = 0; kind < std::ssize(sample.grown); ++kind) {
    ScatterPoints points = {.real_name = names.real, .made_name = names.made};
    for (const int32_t row : order) {
      const bool own = sample.kinds[row] == kind;
      if (row < sample.real_rows) {
        (own ? points.real : points.others).push_back(projection.points[row]);
      } else if (own) {
        points.made.push_back(projection.points[row]);
      }
    }
    parts.push_back(Figure("Principal components, for class " + Quoted(sample.grown[kind]),
                           Scatter(points, axis(0), axis(1))));
  }
  return absl::OkStatus();
}

absl::Status AddDrift(const RowSample& sample, SideNames names, ThreadPool& pool,
                      std::vector<Markup>& parts) {
  std::vector<table::Role> roles = sample.roles;
  if (sample.label_is_number) {
    std::ranges::replace(roles, table::Role::kLabel, table::Role::kNumeric);
  }
  ASSIGN_OR_RETURN(const table::FittedEncoding unscaled,
                   table::FitEncoding(sample.rows, roles, {}, pool));
  const std::vector<Drift> drifts = MeasureDrift(sample, unscaled);
  const auto number = [](double value, int digits) {
    return std::abs(value) > 100 ? FormatMeasure(value) : absl::StrFormat("%.*g", digits, value);
  };
  const auto describe = [&](const Drift& drift, const Drift::Moments& moments) {
    return drift.category ? absl::StrFormat("%.1f%%", 100 * moments.mean)
                          : absl::StrCat(number(moments.mean, 4), " ± ", number(moments.sd, 3));
  };
  const bool one_class = sample.grown.size() == 1;
  const auto heading = [](std::string_view name) {
    return absl::StrCat(absl::AsciiStrToUpper(name.substr(0, 1)), name.substr(1));
  };
  std::vector<Cells> rows = {
      {"Class", "Column", heading(names.real), heading(names.made), "Drift"}};
  for (const Drift& drift : std::span(drifts).first(std::min(drifts.size(), kMostDrifts))) {
    rows.push_back(
        {sample.grown[drift.kind],
         drift.category ? absl::StrCat(drift.column, ": ", *drift.category) : drift.column,
         describe(drift, drift.real), describe(drift, drift.made),
         absl::StrFormat("%.3f", drift.distance)});
  }
  for (Cells& row : rows) row.erase(row.begin(), row.begin() + (one_class ? 1 : 0));
  parts.push_back(
      Figure(drifts.size() > kMostDrifts
                 ? absl::StrCat("Drift by column: the largest of ", FormatCount(drifts.size()))
                 : "Drift by column",
             Table(one_class ? "lrrr" : "llrrr", rows.front(), {rows.begin() + 1, rows.end()})));
  return absl::OkStatus();
}

}  // namespace

void AddClassCounts(const resample::Summary& summary, Page& page) {
  std::vector<ClassCount> counts;
  counts.reserve(summary.classes.size());
  for (const resample::ClassSummary& each : summary.classes) {
    std::string name = each.label;
    if (each.range) {
      absl::StrAppendFormat(&name, " (%.15g to %.15g)", each.range->first, each.range->second);
    }
    counts.push_back({std::move(name), each.rows_before, each.rows_added, each.rows_removed});
  }
  const bool has_sets = resample::LabelKindOf(summary.method) == resample::LabelKind::kSet;
  page.Section(has_sets ? "Labels" : "Classes",
               has_sets ? "A row counts for each label that it has."
                        : "By the column " + Quoted(summary.label),
               {ClassBars(counts, has_sets ? "Label" : "Class")});
}

absl::Status AddComparison(const io::Source& source, const resample::Plan& plan,
                           std::string_view heading, Runtime& runtime, Page& page) {
  ASSIGN_OR_RETURN(const RowSample sample, DrawSample(source, plan, runtime));
  if (sample.rows.size() == sample.real_rows) {
    page.Section(heading, "There are no new rows.", {});
    return absl::OkStatus();
  }
  return AddSample(sample, {"real", "new"}, heading, runtime.pool(), page);
}

absl::Status AddSample(const RowSample& sample, SideNames names, std::string_view heading,
                       ThreadPool& pool, Page& page) {
  std::vector<Markup> parts;
  absl::Status status = AddProjections(sample, names, pool, parts);
  if (status.ok()) status = AddDrift(sample, names, pool, parts);
  // Rows that are only copied may hold what no feature can, such as an infinity.
  if (absl::IsInvalidArgument(status) || absl::IsOutOfRange(status)) {
    page.Section(heading, absl::StrCat("They cannot be compared: ", status.message()), {});
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(status);
  page.Section(heading,
               absl::StrCat("From a sample of ", FormatCount(sample.real_rows), " ", names.real,
                            " rows and ", FormatCount(sample.rows.size() - sample.real_rows), " ",
                            names.made,
                            " ones. Drift is 0 where a column is distributed alike in both, and "
                            "1 where they have nothing in common."),
               parts);
  return absl::OkStatus();
}

}  // namespace ballast::report
