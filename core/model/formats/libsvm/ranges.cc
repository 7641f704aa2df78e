#include "core/model/formats/libsvm/ranges.h"

#include <cmath>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/model/formats/libsvm/lines.h"
#include "core/model/formats/libsvm/model_text.h"
#include "core/model/formats/libsvm/text_output.h"
#include "core/model/one_hot.h"

namespace ballast::model {
namespace {

constexpr int64_t kMostListed = 10'000'000;

// The rest of a line.
absl::StatusOr<Range> ReadRange(Lines& lines) {
  Range range;
  ASSIGN_OR_RETURN(range.lower, lines.Finite(lines.Word()));
  ASSIGN_OR_RETURN(range.upper, lines.Finite(lines.Word()));
  RETURN_IF_ERROR(lines.End());
  return range;
}

absl::StatusOr<Range> ReadNextRange(Lines& lines) {
  RETURN_IF_ERROR(lines.End());
  RETURN_IF_ERROR(lines.Next());
  return ReadRange(lines);
}

void AppendRange(const Range& range, std::string& out) {
  AppendRounded(range.lower, kFullDigits, out);
  out += ' ';
  AppendRounded(range.upper, kFullDigits, out);
  out += '\n';
}

}  // namespace

double Rescale(double value, const Range& from, const Range& to) {
  if (value == from.lower) return to.lower;
  if (value == from.upper) return to.upper;
  return to.lower + (to.upper - to.lower) * (value - from.lower) / (from.upper - from.lower);
}

absl::StatusOr<Ranges> ParseRanges(std::string_view bytes) {
  Lines lines(bytes, "the file of ranges");
  Ranges ranges;
  RETURN_IF_ERROR(lines.Next());
  std::string_view section = lines.Word();
  if (section == "y") {
    Ranges::Labels& labels = ranges.labels.emplace();
    ASSIGN_OR_RETURN(labels.to, ReadNextRange(lines));
    ASSIGN_OR_RETURN(labels.from, ReadNextRange(lines));
    RETURN_IF_ERROR(lines.Next());
    section = lines.Word();
  }
  if (section != "x") return lines.Damaged("expected x, but found " + Quoted(section));
  ASSIGN_OR_RETURN(ranges.to, ReadNextRange(lines));
  for (int64_t index = -1; lines.HasNext();) {
    RETURN_IF_ERROR(lines.Next());
    ASSIGN_OR_RETURN(index, lines.Whole(lines.Word(), index + 1, table::kMaxFeatures - 1));
    ASSIGN_OR_RETURN(const Range from, ReadRange(lines));
    if (from.lower != from.upper) ranges.features.push_back({static_cast<int32_t>(index), from});
  }
  return ranges;
}

std::string SerializeRanges(const Ranges& ranges) {
  std::string out;
  if (ranges.labels) {
    out += "y\n";
    AppendRange(ranges.labels->to, out);
    AppendRange(ranges.labels->from, out);
  }
  out += "x\n";
  AppendRange(ranges.to, out);
  for (const Ranges::Feature& feature : ranges.features) {
    absl::StrAppend(&out, feature.index, " ");
    AppendRange(feature.from, out);
  }
  return out;
}

absl::StatusOr<Ranges> RangesOf(const Model& model) {
  const int64_t count = FeatureCount(model.encoding);
  if (count > kMostListed) {
    return absl::OutOfRangeError(absl::StrCat(
        "the model has ", count, " features, and a file of ranges lists at most ", kMostListed));
  }
  Ranges ranges = {.to = {0, 1}};
  const int first_index = FirstLibsvmIndex(model);
  for (int32_t i = 0; i < count; ++i) ranges.features.push_back({first_index + i, ranges.to});
  const int64_t first_number = count - model.encoding.numeric_width();
  for (const table::Adjustment& by : model.encoding.adjustments) {
    const Range from = {by.offset, by.offset + by.divisor};
    if (!std::isfinite(from.upper)) {
      return absl::OutOfRangeError("the model's scaling is too large for a file of ranges");
    }
    ranges.features[first_number + by.column].from = from;
  }
  return ranges;
}

}  // namespace ballast::model
