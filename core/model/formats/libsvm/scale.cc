#include "core/model/formats/libsvm/scale.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/array_primitive.h"
#include "arrow/record_batch.h"

#include "base/status_macros.h"
#include "core/io/text_output/cell_writer.h"
#include "core/model/formats/libsvm/text_output.h"
#include "core/table/messages.h"

namespace ballast::model {
namespace {

using Step = absl::StatusOr<Pipeline::Step>;

// The values that a column has been seen to hold.
struct Extent {
  void Add(double value) { Merge({{value, value}, 1}); }
  void Merge(const Extent& other) {
    range = {std::min(range.lower, other.range.lower), std::max(range.upper, other.range.upper)};
    values += other.values;
  }

  Range range = {std::numeric_limits<double>::max(), std::numeric_limits<double>::lowest()};
  int64_t values = 0;
};

struct Survey {
  Extent labels;
  absl::flat_hash_map<int32_t, Extent> features;
};

const double* LabelsOf(const io::Batch& batch) {
  return static_cast<const arrow::DoubleArray&>(*batch.data->column(0)).raw_values();
}

absl::StatusOr<io::VectorColumn> VectorsOf(const io::Batch& batch) {
  return io::VectorColumn::Create(batch.data->column(1), batch.first_row);
}

absl::StatusOr<Survey> TakeSurvey(const io::Source& source, const Progress& progress) {
  Survey all;
  RETURN_IF_ERROR(source.Map({.progress = progress}, [&](const io::Batch& batch) -> Step {
    ASSIGN_OR_RETURN(const io::VectorColumn rows, VectorsOf(batch));
    Survey part;
    for (int64_t i = 0; i < rows.rows(); ++i) {
      part.labels.Add(LabelsOf(batch)[i]);
      for (size_t j = 0; j < rows[i].values.size(); ++j) {
        part.features[rows[i].indices[j]].Add(rows[i].values[j]);
      }
    }
    return [&all, part = std::move(part)] {
      all.labels.Merge(part.labels);
      for (const auto& [index, extent] : part.features) all.features[index].Merge(extent);
      return absl::OkStatus();
    };
  }));
  return all;
}

// The features that are not constant, where a row that does not list one has 0.
std::vector<Ranges::Feature> VaryingFeatures(const Survey& survey) {
  std::vector<Ranges::Feature> features;
  for (auto [index, extent] : survey.features) {
    if (extent.values < survey.labels.values) extent.Add(0);
    if (extent.range.lower != extent.range.upper) features.push_back({index, extent.range});
  }
  std::ranges::sort(features, {}, &Ranges::Feature::index);
  return features;
}

void WarnOfDropped(std::vector<Ranges::Feature> varying, const Ranges& ranges, Runtime& runtime) {
  std::erase_if(varying, [&](const Ranges::Feature& feature) {
    return std::ranges::binary_search(ranges.features, feature.index, {}, &Ranges::Feature::index);
  });
  if (varying.empty()) return;
  runtime.Warn(absl::StrCat("the file of ranges lacks ", table::Count(varying.size(), "feature"),
                            ", which became 0; the first has index ", varying.front().index));
}

}  // namespace

absl::Status Validate(const ScaleOptions& options) {
  for (const Range& range : {options.features, options.labels.value_or(options.features)}) {
    if (range.lower < range.upper && std::isfinite(range.upper - range.lower)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("cannot scale to the range from ", range.lower, " to ", range.upper,
                     ": it must be finite, with the lower limit below the upper"));
  }
  return absl::OkStatus();
}

double ScaledRows::Label(double label) const {
  return ranges_.labels ? Rescale(label, ranges_.labels->from, ranges_.labels->to) : label;
}

template <typename Visit>
void ScaledRows::ForFeatures(const io::Vector& row, Visit visit) const {
  auto filled = filled_.begin();
  auto feature = ranges_.features.begin();
  const auto end = ranges_.features.end();
  for (size_t i = 0; i < row.values.size(); ++i) {
    const int32_t index = row.indices[i];
    for (; filled != filled_.end() && filled->first <= index; ++filled) {
      if (filled->first < index) visit(filled->first, filled->second);
    }
    feature = std::ranges::lower_bound(feature, end, index, {}, &Ranges::Feature::index);
    if (feature == end || feature->index != index) continue;
    const double value = Rescale(row.values[i], feature->from, ranges_.to);
    if (value != 0) visit(index, value);
  }
  for (; filled != filled_.end(); ++filled) visit(filled->first, filled->second);
}

absl::Status ScaledRows::Fit(const ScaleOptions& options, const Progress& progress,
                             Runtime& runtime) {
  ASSIGN_OR_RETURN(const Survey survey, TakeSurvey(*source_, progress));
  for (const auto& [index, extent] : survey.features) values_in_ += extent.values;
  if (options.ranges) {
    ranges_ = *options.ranges;
    WarnOfDropped(VaryingFeatures(survey), ranges_, runtime);
  } else {
    ranges_ = {.to = options.features, .features = VaryingFeatures(survey)};
  }
  if (options.labels && !ranges_.labels) ranges_.labels = {*options.labels, survey.labels.range};
  for (const Ranges::Feature& feature : ranges_.features) {
    const double zero = Rescale(0, feature.from, ranges_.to);
    if (zero != 0) filled_.emplace_back(feature.index, zero);
  }
  return absl::OkStatus();
}

absl::Status ScaledRows::Count(const Progress& progress) {
  return source_->Map({.progress = progress}, [this](const io::Batch& batch) -> Step {
    ASSIGN_OR_RETURN(const io::VectorColumn rows, VectorsOf(batch));
    int64_t values = 0;
    for (int64_t i = 0; i < rows.rows(); ++i) {
      bool finite = std::isfinite(Label(LabelsOf(batch)[i]));
      ForFeatures(rows[i], [&](int32_t /*index*/, double value) {
        finite &= std::isfinite(value);
        ++values;
      });
      if (finite) continue;
      return absl::OutOfRangeError(absl::StrCat(source_->name(), ", row ", batch.first_row + i + 1,
                                                ": a value overflows when it is scaled"));
    }
    return [this, values] {
      values_out_ += values;
      return absl::OkStatus();
    };
  });
}

absl::StatusOr<ScaledRows> ScaledRows::Create(std::shared_ptr<const io::Source> source,
                                              const ScaleOptions& options, Runtime& runtime) {
  RETURN_IF_ERROR(Validate(options));
  if (source->format() != io::Format::kLibsvm) {
    return absl::InvalidArgumentError(absl::StrCat(
        source->name(), " is not LIBSVM text; `ballast train` scales other tables by itself"));
  }
  const Progress progress = runtime.BeginPhase(Phase::kRead);
  ScaledRows scaled(std::move(source));
  RETURN_IF_ERROR(scaled.Fit(options, progress.Part(0, 0.5), runtime));
  RETURN_IF_ERROR(scaled.Count(progress.Part(0.5, 1)));
  if (scaled.values_out_ > scaled.values_in_) {
    runtime.Warn(absl::StrCat("scaling turns ", scaled.values_in_, " values into ",
                              scaled.values_out_,
                              "; for sparse values that are not negative, -l 0 keeps the zeros"));
  }
  return scaled;
}

absl::Status ScaledRows::Write(int64_t begin, int64_t end, const io::SinkOptions& file,
                               arrow::io::OutputStream& out, const Progress& progress) const {
  const std::optional<io::Format> format = file.format ? file.format : io::FormatOfName(file.name);
  if (format.value_or(io::Format::kLibsvm) != io::Format::kLibsvm) {
    return absl::InvalidArgumentError("scaled rows can be written only as LIBSVM text");
  }
  if (begin == end) {
    ASSIGN_OR_RETURN(const Pipeline::Step write, PrepareText("", file, out));
    return write();
  }
  const auto spell = [&](const io::Batch& batch) -> Step {
    ASSIGN_OR_RETURN(const io::VectorColumn rows, VectorsOf(batch));
    std::string text;
    for (int64_t i = 0; i < rows.rows(); ++i) {
      AppendRounded(Label(LabelsOf(batch)[i]), kFullDigits, text);
      text += ' ';
      ForFeatures(rows[i], [&](int32_t index, double value) {
        io::AppendNumber(index, text);
        text += ':';
        AppendRounded(value, kShortDigits, text);
        text += ' ';
      });
      text += '\n';
    }
    return PrepareText(std::move(text), file, out);
  };
  return source_->Map({.begin_row = begin, .end_row = end, .progress = progress}, spell);
}

}  // namespace ballast::model
