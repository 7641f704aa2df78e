#include "core/resample/neighbors/feature_space.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/resample/methods/sampler.h"
#include "core/resample/neighbors/constant_columns.h"
#include "core/runtime/memory.h"
#include "core/table/features/statistics.h"

namespace ballast::resample {
namespace {

// A column with this share of the total variance dominates the distances.
constexpr double kDominantShare = 0.9;
// That is judged from a sample of a large table.
constexpr int64_t kJudgedValues = 2'000'000;
constexpr int64_t kLeastJudgedRows = 4096;
// Leaves room to add up the penalties of any number of columns.
constexpr double kMaxPenalty = 1e280;

const std::string& NameOf(const JobContext& job, int column) {
  return job.source.schema()->field(column)->name();
}

// Undoes the standardising of vectors. So that none of their elements outweighs the other columns,
// those get the deviation of the widest element, if that is above 1.
void LeaveVectorsUnscaled(table::FeatureEncoding& encoding) {
  std::vector<table::Adjustment*> scalars;
  double widest = 1;
  auto column = encoding.numeric.begin();
  int64_t end = column->width;
  for (table::Adjustment& adjustment : encoding.adjustments) {
    while (adjustment.column >= end) end += (++column)->width;
    if (column->is_vector) {
      widest = std::max(widest, std::exchange(adjustment.divisor, 1));
      adjustment.offset = 0;
    } else {
      scalars.push_back(&adjustment);
    }
  }
  for (table::Adjustment* adjustment : scalars) adjustment->divisor /= widest;
}

absl::StatusOr<table::FittedEncoding> FitEncoding(const JobContext& job, const table::Rows& parents,
                                                  std::span<const table::Role> roles) {
  const bool all_rows = MeasuresAllRows(job.options);
  const std::optional<table::Scaling> scaling = ScalingInEffect(job, roles);
  const table::EncodingOptions options = {
      scaling.value_or(table::Scaling::kStandard),
      all_rows ? table::Medians::kAll : table::Medians::kWhereMissing};
  ASSIGN_OR_RETURN(table::FittedEncoding fitted,
                   table::FitEncoding(parents, roles, options, job.pool()));
  if (all_rows && options.scaling != table::Scaling::kNone &&
      parents.size() < job.class_counts.labelled_rows()) {
    RETURN_IF_ERROR(ScaleConstantColumns(job, parents, options.scaling, fitted));
  }
  if (!scaling) {
    LeaveVectorsUnscaled(fitted.encoding);
    ASSIGN_OR_RETURN(fitted.features, table::Encode(fitted.encoding, parents, job.pool()));
  }
  return fitted;
}

absl::Status RefuseMissing(const JobContext& job, std::span<const table::MissingCells> missing) {
  const auto first = std::ranges::min(missing, {}, &table::MissingCells::first_row);
  return absl::InvalidArgumentError(
      absl::StrCat("row ", first.first_row + 1, ", column ", Quoted(NameOf(job, first.column)),
                   ": the cell is missing; fill it in, or use `missing=impute`"));
}

// The columns whose values are not all the same.
std::vector<table::ColumnStatistics> VaryingColumns(const kernels::MatrixView& numbers,
                                                    ThreadPool& pool) {
  auto columns = table::Summarize(numbers, table::Medians::kWhereMissing, pool);
  std::erase_if(columns,
                [](const table::ColumnStatistics& column) { return column.deviation == 0; });
  return columns;
}

std::string DescribeFeature(const JobContext& job, const table::FeatureEncoding& encoding,
                            int64_t feature) {
  auto column = encoding.numeric.begin();
  for (; feature >= column->width; ++column) feature -= column->width;
  const std::string name = absl::StrCat("column ", Quoted(NameOf(job, column->column)));
  return column->is_vector ? absl::StrCat("index ", feature, " of ", name) : name;
}

void WarnOfDominance(const JobContext& job, const table::FittedEncoding& fitted) {
  const kernels::MatrixView all = fitted.features.numbers.view();
  const int64_t step = std::min(all.stored_values() / kJudgedValues, all.rows / kLeastJudgedRows);
  Members sample;
  for (int64_t row = 0; step > 1 && row < all.rows; row += step) sample.push_back(row);
  const auto columns = VaryingColumns(
      step > 1 ? table::Matrix::Take(all, sample, job.pool()).view() : all, job.pool());
  if (columns.size() < 2) return;
  const table::ColumnStatistics widest =
      std::ranges::max(columns, {}, &table::ColumnStatistics::deviation);
  double total = 0;
  for (const table::ColumnStatistics& column : columns) {
    total += std::pow(column.deviation / widest.deviation, 2);
  }
  if (1 / total < kDominantShare) return;
  job.runtime.Warn(absl::StrCat(DescribeFeature(job, fitted.encoding, widest.column), " has ",
                                std::floor(100 / total),
                                "% of the variance, so it dominates the choice of neighbours; "
                                "consider `scaling=standard`"));
}

absl::Status LearnValues(const table::Rows& rows, table::CategoricalColumn& column) {
  for (const table::Block& block : rows.blocks()) {
    ASSIGN_OR_RETURN(const auto cells, table::Cells::Of(block.batch->column(column.column)));
    for (const std::string& value : cells.values) column.categories.Add(value);
  }
  return absl::OkStatus();
}

}  // namespace

bool MeasuresAllRows(const Options& options) {
  return options.measures_all_rows || SamplerOf(options).ComparesClasses() ||
         options.clean != Cleaning::kNone;
}

bool MeasuresDistances(const Options& options) {
  return !SamplerOf(options).copies_rows || options.clean != Cleaning::kNone;
}

std::optional<table::Scaling> ScalingInEffect(const JobContext& job,
                                              std::span<const table::Role> roles) {
  if (job.options.scale) return job.options.scale;
  bool has_scalars = false;
  bool has_vectors = false;
  for (int column = 0; column < std::ssize(roles); ++column) {
    if (roles[column] != table::Role::kNumeric) continue;
    const table::Kind kind = table::KindOf(*job.source.schema()->field(column)->type());
    (kind == table::Kind::kVector ? has_vectors : has_scalars) = true;
  }
  if (!has_scalars || !MeasuresDistances(job.options)) return table::Scaling::kNone;
  return has_vectors ? std::nullopt : std::optional(table::Scaling::kStandard);
}

absl::StatusOr<std::pair<FeatureSpace, PointSet>> FeatureSpace::Fit(
    const JobContext& job, const table::Rows& parents, std::span<const table::Role> roles) {
  ASSIGN_OR_RETURN(table::FittedEncoding fitted, FitEncoding(job, parents, roles));
  const bool measures = MeasuresDistances(job.options);
  if (measures && ScalingInEffect(job, roles) == table::Scaling::kNone) {
    WarnOfDominance(job, fitted);
  }

  FeatureSpace space;
  space.missing_ = fitted.features.missing;
  const table::FeatureEncoding& encoding = space.encoding_ = std::move(fitted.encoding);
  // One class gives every category the same shares, so its categories are only equal or not. So
  // are they if the label is not a class.
  if (measures && encoding.numeric.empty() && job.class_counts.classes.size() > 1 &&
      !job.class_counts.find_members) {
    RETURN_IF_ERROR(ReserveMemory(
        job.runtime,
        job.reserved_bytes + ValueDifference::Bytes(job.class_counts.classes, encoding.categorical),
        "oversampling",
        "SMOTE-N holds a number for each category and class, so put the columns with the most "
        "categories in `carry`"));
    ASSIGN_OR_RETURN(
        ValueDifference metric,
        ValueDifference::Count(job.source, job.class_counts.classes, encoding.categorical,
                               job.runtime.BeginPhase(Phase::kRead)));
    space.value_difference_ = std::make_shared<const ValueDifference>(std::move(metric));
  }
  if (const auto group = std::ranges::find(roles, table::Role::kGroup); group != roles.end()) {
    space.group_ = {.column = static_cast<int>(group - roles.begin())};
    RETURN_IF_ERROR(LearnValues(parents, *space.group_));
  }
  ASSIGN_OR_RETURN(PointSet points, space.Finish(job, parents, std::move(fitted.features)));
  return std::pair(std::move(space), std::move(points));
}

absl::StatusOr<PointSet> FeatureSpace::Place(const JobContext& job, const table::Rows& rows) const {
  ASSIGN_OR_RETURN(table::Features features, table::Encode(encoding_, rows, job.pool()));
  return Finish(job, rows, std::move(features));
}

absl::StatusOr<PointSet> FeatureSpace::Finish(const JobContext& job, const table::Rows& rows,
                                              table::Features features) const {
  if (job.options.missing == Missing::kError && !features.missing.empty()) {
    return RefuseMissing(job, features.missing);
  }
  PointSet points;
  if (value_difference_ && !MeasuresAllRows(job.options)) {
    // An embedded row has a value for each column and class, so one class is embedded at a time.
    points.values = std::move(features.numbers);
    points.embedding = value_difference_;
    points.categories = std::move(features.codes);
  } else if (value_difference_) {
    points.values = value_difference_->Embed(features.codes, job.pool());
  } else {
    points.values = std::move(features.numbers);
    points.codes = std::move(features.codes);
    points.code_columns = encoding_.categorical.size();
  }
  if (!group_) return points;
  points.groups.reserve(rows.size());
  for (const table::Block& block : rows.blocks()) {
    ASSIGN_OR_RETURN(const auto cells, table::Cells::Of(block.batch->column(group_->column)));
    for (const int32_t code : cells.codes) {
      points.groups.push_back(code < 0 ? code : group_->categories.Find(cells.values[code]));
    }
  }
  return points;
}

absl::Status FeatureSpace::Learn(const table::Rows& rows) {
  for (table::CategoricalColumn& column : encoding_.categorical) {
    RETURN_IF_ERROR(LearnValues(rows, column));
  }
  return group_ ? LearnValues(rows, *group_) : absl::OkStatus();
}

double FeatureSpace::Unit(int32_t feature) const {
  const auto found =
      std::ranges::lower_bound(encoding_.adjustments, feature, {}, &table::Adjustment::column);
  return found != encoding_.adjustments.end() && found->column == feature ? found->divisor : 1;
}

double CodePenalty(const PointSet& points, const Members& members, ThreadPool& pool) {
  if (points.code_columns == 0) return 0;
  auto varying = VaryingColumns(Subset(points, members, pool).View().values, pool);
  if (varying.empty()) return 1;
  std::ranges::sort(varying, {}, &table::ColumnStatistics::deviation);
  const auto median_with_zeros = [&](int64_t zeros) {
    const auto at = [&](int64_t rank) {
      return rank < zeros ? 0 : varying[rank - zeros].deviation;
    };
    const int64_t columns = zeros + std::ssize(varying);
    return std::midpoint(at((columns - 1) / 2), at(columns / 2));
  };
  double median = median_with_zeros(points.values.columns() - std::ssize(varying));
  if (median == 0) median = median_with_zeros(0);
  return std::min(median * median, kMaxPenalty);
}

}  // namespace ballast::resample
