// SMOGN, of Branco, Torgo and Ribeiro (2017), is for a label that is a number. The label's
// relevance cuts its values into ranges that are rare or common, and each range is treated as a
// class. neighbors/safe_distances.h decides which new rows are interpolated and which get noise.

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "core/resample/methods/relevance.h"
#include "core/resample/methods/sampler_table.h"
#include "core/runtime/memory.h"
#include "core/table/numbers.h"
#include "core/table/roles/interpret.h"
#include "core/table/roles/text_numbers.h"

namespace ballast::resample {
namespace {

constexpr Parameter kRelevanceThreshold = {
    .name = "relevance_threshold", .default_value = 0.8, .most = 1};
constexpr Parameter kPerturbation = {.name = "perturbation", .default_value = 0.02};
constexpr Parameter kKeepCommon = {.name = "keep_common", .default_value = 1, .most = 1};

// A label is held as it is and sorted. If rows are dropped, their numbers are listed as well.
constexpr double kBytesPerLabel = 16;
constexpr double kBytesToDropALabel = 24;

// Returns the label of each row, or NaN where it is missing.
absl::StatusOr<std::vector<double>> ReadLabels(const io::Source& source, int column,
                                               const Progress& progress) {
  std::vector<double> labels(source.rows());
  const auto read = [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
    const absl::Status status = table::ReadFiniteNumbers(
        {batch.data, batch.first_row}, 0, 0,
        std::span(labels).subspan(batch.first_row, batch.data->num_rows()));
    if (status.ok()) return Pipeline::Step();
    return absl::InvalidArgumentError(absl::StrCat(
        status.message(), "; the smogn method needs finite numbers in its `label` column"));
  };
  RETURN_IF_ERROR(source.Map({.columns = std::vector{column}, .progress = progress}, read));
  return labels;
}

// Consecutive values of the label that are all rare, or all common.
struct ValueRange {
  double low = 0;
  double high = 0;
  int64_t rows = 0;
  bool is_rare = false;
};

absl::StatusOr<std::vector<ValueRange>> CutIntoRanges(std::vector<double> labels,
                                                      std::string_view name,
                                                      const Options& options) {
  const std::string column = absl::StrCat("the label column ", Quoted(name));
  std::erase_if(labels, [](double label) { return std::isnan(label); });
  if (labels.empty()) {
    return absl::InvalidArgumentError(
        absl::StrCat(column, " is empty in every row; choose another with `label`"));
  }
  CancellableSort(labels);
  const std::vector<ControlPoint> points =
      options.relevance.empty() ? BoxPlotRelevance(labels, options.tail) : options.relevance;
  const double threshold = *kRelevanceThreshold.In(options);
  std::vector<ValueRange> ranges;
  for (const double label : labels) {
    const bool is_rare = RelevanceOf(label, points) >= threshold;
    if (ranges.empty() || ranges.back().is_rare != is_rare) {
      ranges.push_back({.low = label + 0.0, .is_rare = is_rare});
    }
    ranges.back().high = label + 0.0;  // Neither end is the negative zero.
    ++ranges.back().rows;
  }
  if (ranges.size() > 1) return ranges;

  const std::string span = absl::StrCat(column, ", from ", labels.front(), " to ", labels.back());
  if (labels.front() == labels.back()) {
    return absl::InvalidArgumentError(absl::StrCat(column, " has only one value, ", labels.front(),
                                                   "; choose another column with `label`"));
  }
  if (points.size() == 1) {
    return absl::InvalidArgumentError(absl::StrCat(
        span, ", has no outliers", options.tail == Tail::kBoth ? "" : " in that `tail`",
        ", so none of its values counts as rare; say which values matter with `relevance`"));
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "every value of ", span, ", is ", ranges.front().is_rare ? "rare" : "common",
      "; a value is rare if its relevance is at least ", *kRelevanceThreshold.In(options),
      ", so change `relevance` until there are values of both kinds"));
}

// The names are low, high, middle and common, with a number from the second of a kind on.
table::Classes NameRanges(std::span<const ValueRange> ranges) {
  table::Classes classes;
  std::map<std::string_view, int> uses;
  for (const ValueRange& range : ranges) {
    std::string_view kind = range.is_rare ? "middle" : "common";
    if (range.is_rare && &range == &ranges.front()) kind = "low";
    if (range.is_rare && &range == &ranges.back()) kind = "high";
    const int use = ++uses[kind];
    classes.names.Add(use == 1 ? std::string(kind) : absl::StrCat(kind, " ", use));
    classes.counts.push_back(range.rows);
  }
  return classes;
}

// Returns the range that holds a label. A value between two ranges goes to the higher one.
size_t RangeOf(double label, std::span<const ValueRange> ranges) {
  return std::ranges::lower_bound(ranges.first(ranges.size() - 1), label, {}, &ValueRange::high) -
         ranges.begin();
}

Removals DropCommonRows(std::span<const double> labels, std::span<const ValueRange> ranges,
                        const table::Classes& classes, const Options& options) {
  Removals dropped = {.by_class = std::vector<int64_t>(ranges.size())};
  const double share = *kKeepCommon.In(options);
  if (share == 1) return dropped;
  std::vector<std::vector<int64_t>> rows(ranges.size());
  for (int64_t row = 0; row < std::ssize(labels); ++row) {
    if (!std::isnan(labels[row])) rows[RangeOf(labels[row], ranges)].push_back(row);
  }
  for (int32_t c = 0; c < classes.size(); ++c) {
    if (ranges[c].is_rare) continue;
    dropped.by_class[c] =
        ranges[c].rows - std::max<int64_t>(std::llround(share * ranges[c].rows), 1);
    std::ranges::copy(Random(options.seed, classes.names[c])
                          .Sample(rows[c], dropped.by_class[c], Purpose::kKeep, 0),
                      std::back_inserter(dropped.rows));
  }
  CancellableSort(dropped.rows);
  return dropped;
}

// By the ratio, each rare range grows toward what the largest common range keeps.
absl::StatusOr<std::vector<int64_t>> RowsToAddToRanges(std::span<const ValueRange> ranges,
                                                       const ClassCounts& class_counts,
                                                       const Options& options) {
  if (!options.counts.empty()) return AddedByCounts(class_counts.classes, options.counts);
  int64_t largest = 0;
  for (size_t c = 0; c < ranges.size(); ++c) {
    if (ranges[c].is_rare) continue;
    largest = std::max(largest, ranges[c].rows - class_counts.dropped.by_class[c]);
  }
  ASSIGN_OR_RETURN(const int64_t target, SizeByRatio(options.ratio.value_or(1), largest));
  std::vector<int64_t> added;
  for (const ValueRange& range : ranges) {
    added.push_back(range.is_rare ? std::max<int64_t>(target - range.rows, 0) : 0);
  }
  return added;
}

absl::StatusOr<ClassCounts> ReadRanges(const io::Source& source, const Options& options,
                                       Runtime& runtime) {
  ASSIGN_OR_RETURN(const int label,
                   table::ChooseLabel(*source.schema(), options.label, source.label_column()));
  const arrow::Field& field = *source.schema()->field(label);
  if (const table::Kind kind = table::KindOf(*field.type());
      kind != table::Kind::kNumber && kind != table::Kind::kText) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the label column ", Quoted(field.name()), " is of type ", field.type()->ToString(),
        ", but the smogn method needs numbers; choose another column with `label`"));
  }
  const double label_bytes =
      kBytesPerLabel + (*kKeepCommon.In(options) < 1 ? kBytesToDropALabel : 0);
  RETURN_IF_ERROR(ReserveMemory(runtime, label_bytes * source.rows(), "the labels",
                                "the smogn method sorts all of them, so use fewer rows"));
  const Progress progress = runtime.BeginPhase(Phase::kRead);
  ASSIGN_OR_RETURN(table::Interpretation read,
                   table::Interpret(source, label, RoleOptionsOf(options), progress.Part(0, 0.5)));
  ASSIGN_OR_RETURN(const std::vector<double> labels,
                   ReadLabels(*read.source, label, progress.Part(0.5, 1)));
  ASSIGN_OR_RETURN(const std::vector<ValueRange> ranges,
                   CutIntoRanges(labels, field.name(), options));

  ClassCounts class_counts = {.label_reason = ReasonFor(source, options, label),
                              .source = std::move(read.source),
                              .roles = std::move(read.roles),
                              .classes = NameRanges(ranges)};
  class_counts.classes.column = label;
  class_counts.classes.unlabelled = source.rows() - class_counts.labelled_rows();
  for (const ValueRange& range : ranges) class_counts.ranges.emplace_back(range.low, range.high);
  class_counts.dropped = DropCommonRows(labels, ranges, class_counts.classes, options);
  ASSIGN_OR_RETURN(class_counts.added, RowsToAddToRanges(ranges, class_counts, options));
  class_counts.find_members =
      [ranges, label, decimal = table::DecimalOf(*class_counts.source->schema()->field(label))](
          const table::Block& block) -> absl::StatusOr<std::vector<std::vector<int32_t>>> {
    std::vector<double> values(block.size());
    RETURN_IF_ERROR(table::ReadNumbers(*block.batch->column(label), 0, values, decimal));
    std::vector<std::vector<int32_t>> members(ranges.size());
    for (int32_t i = 0; i < std::ssize(values); ++i) {
      if (!std::isnan(values[i])) members[RangeOf(values[i], ranges)].push_back(i);
    }
    return members;
  };
  return class_counts;
}

}  // namespace

Sampler Smogn() {
  return {.name = "smogn",
          .parameters = {kRelevanceThreshold, kPerturbation, kKeepCommon},
          .label_kind = LabelKind::kNumber,
          .read_classes = ReadRanges,
          .extrapolates = true,
          .most_noise_if_far = [](const Options& options) { return *kPerturbation.In(options); }};
}

}  // namespace ballast::resample
