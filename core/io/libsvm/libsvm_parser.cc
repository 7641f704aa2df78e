#include "core/io/libsvm/libsvm_parser.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "arrow/array/array_primitive.h"
#include "arrow/array/builder_binary.h"
#include "arrow/buffer.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/columns/column_tags.h"
#include "core/io/columns/vectors.h"
#include "core/io/csv/cell_counter.h"
#include "core/io/limits.h"
#include "core/io/text/numbers.h"

namespace ballast::io {
namespace {

constexpr int kLabelColumn = 0;
constexpr std::string_view kQueryId = "qid:";

bool IsBlank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

// Empty at the end of the line or the start of its comment.
std::string_view TakeToken(std::string_view& line) {
  while (!line.empty() && IsBlank(line.front())) line.remove_prefix(1);
  size_t length = 0;
  while (length < line.size() && !IsBlank(line[length]) && line[length] != '#') ++length;
  const std::string_view token = line.substr(0, length);
  line.remove_prefix(length);
  return token;
}

std::optional<double> ParseFinite(std::string_view text) {
  double value = 0;
  if (!ParseAll(text, value)) {
    const std::optional<Number> number = ParsePlainNumber(text);
    if (!number) return std::nullopt;
    value = number->value;
  }
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

// Takes up to nine digits. -1 if there are none.
int32_t TakeSmallInteger(const char*& at, const char* end) {
  constexpr ptrdiff_t kMaxDigits = 9;
  const char* const start = at;
  int32_t value = 0;
  for (end = at + std::min(end - at, kMaxDigits); at < end && *at >= '0' && *at <= '9'; ++at) {
    value = 10 * value + (*at - '0');
  }
  return at == start ? -1 : value;
}

absl::Status BadToken(std::string_view token, std::string_view problem) {
  return absl::InvalidArgumentError(absl::StrCat(Quoted(token), " ", problem));
}

// "3:" or "qid:", and then no second colon as in a time of day.
bool LooksLikeFeature(std::string_view token) {
  const size_t colon = token.find_first_not_of("0123456789");
  return token.starts_with(kQueryId) ||
         (colon > 0 && colon < token.size() && token[colon] == ':' && token.rfind(':') == colon);
}

absl::Status NotALabel(std::string_view token) {
  return BadToken(token, "is not a label: a line starts with one finite number");
}

// One line. Keeps its memory from line to line.
struct Row {
  // A line with several labels or none leaves `label` unset.
  absl::Status ParseLabel(std::string_view& line) {
    std::string_view rest = line;
    label_text = TakeToken(rest);
    label = ParseFinite(label_text);
    if (!label && LooksLikeFeature(label_text)) {
      label_text = {};
      return absl::OkStatus();
    }
    if (!label && !IsLabelList(label_text)) return NotALabel(label_text);
    line = rest;
    return absl::OkStatus();
  }

  absl::Status ParseFeatures(std::string_view line) {
    indices.clear();
    values.clear();
    while (true) {
      while (TakeUsualFeature(line)) {
      }
      const std::string_view token = TakeToken(line);
      if (token.empty()) return absl::OkStatus();
      if (!token.starts_with(kQueryId)) RETURN_IF_ERROR(AddFeature(token));
    }
  }

  // Takes " 7:0.5" in one pass over it. Anything else, right or wrong, is left for AddFeature.
  bool TakeUsualFeature(std::string_view& line) {
    if (!line.starts_with(' ')) return false;
    const char* const end = line.data() + line.size();
    const char* at = line.data() + 1;
    const int32_t index = TakeSmallInteger(at, end);
    if (index <= (indices.empty() ? -1 : indices.back()) || at == end || *at != ':') return false;
    double value = 0;
    const auto [stop, error] = ReadReal(at + 1, end, value);
    if (error != std::errc() || !std::isfinite(value) || (stop < end && *stop != ' ')) return false;
    indices.push_back(index);
    values.push_back(value);
    line = {stop, end};
    return true;
  }

  absl::Status AddFeature(std::string_view token) {
    const char* const begin = token.data();
    const char* const end = begin + token.size();
    uint32_t index = 0;
    const auto [colon, error] = std::from_chars(begin, end, index);
    if (colon == begin || colon == end || *colon != ':') {
      return BadToken(token, "is not index:value; if this is a table, pass `format=csv`");
    }
    if (error != std::errc() || index > kMaxVectorIndex) {
      return BadToken(token, absl::StrCat("has an index over the limit of ", kMaxVectorIndex));
    }
    if (!indices.empty() && index <= indices.back()) {
      return BadToken(token, absl::StrCat("follows index ", indices.back(), "; indices must rise"));
    }
    const std::optional<double> value = ParseFinite({colon + 1, end});
    if (!value) return BadToken(token, "has no finite number, such as -0.5, after the colon");
    indices.push_back(index);
    values.push_back(*value);
    return absl::OkStatus();
  }

  std::string_view label_text;
  std::optional<double> label;
  std::vector<int32_t> indices;
  std::vector<double> values;
};

std::shared_ptr<arrow::Array> LabelArray(std::vector<double> labels) {
  const int64_t rows = std::ssize(labels);
  return std::make_shared<arrow::DoubleArray>(rows, arrow::Buffer::FromVector(std::move(labels)));
}

// The cells are labels that Row has accepted.
std::shared_ptr<arrow::Array> DecodeLabels(std::span<const Cell> cells) {
  std::vector<double> labels;
  for (const Cell& cell : cells) labels.push_back(*ParseFinite(cell.text));
  return LabelArray(std::move(labels));
}

struct LineStatistics {
  void Add(const Row& row) {
    if (!row.indices.empty()) size = std::max(size, row.indices.back() + 1);
    values += 1 + row.values.size();
    if (!row.label) {
      has_lists |= !row.label_text.empty();
      return;
    }
    labels.AddIfSmallWhole(*row.label, row.label_text);
    label_cells.Add({.text = row.label_text});
  }

  void Merge(const LineStatistics& later) {
    size = std::max(size, later.size);
    values += later.values;
    has_lists |= later.has_lists;
    labels.Merge(later.labels);
    label_cells.Merge(later.label_cells);
  }

  int32_t size = 0;
  int64_t values = 0;
  bool has_lists = false;  // Some line has several labels.
  Spellings labels;
  CellCounter label_cells;
};

class LibsvmParser final : public TextParser {
 public:
  LibsvmParser(bool cr_ends_line, bool multi_label)
      : syntax_{.cr_ends_line = cr_ends_line, .delimiter = ' '},
        statistics_{.has_lists = multi_label} {}

  const Syntax& syntax() const override { return syntax_; }
  int64_t batch_bytes() const override { return kMiB; }
  absl::StatusOr<size_t> PreambleBytes(std::string_view /*head*/) const override { return 0; }
  bool IsRow(std::string_view record) const override { return !TakeToken(record).empty(); }

  Merge Survey(std::span<const Record> rows) override {
    LineStatistics statistics;
    absl::Status unlabelled;
    int32_t unlabelled_line = 0;
    Row row;
    for (const Record& record : rows) {
      std::string_view line = record.text;
      absl::Status status = row.ParseLabel(line);
      if (status.ok()) status = row.ParseFeatures(line);
      if (!status.ok()) {
        return [status, at = record.line](const Place& place) {
          return Within(place.Line(at), status);
        };
      }
      if (row.label_text.empty() && unlabelled.ok()) {
        unlabelled = NotALabel(TakeToken(line));
        unlabelled_line = record.line;
      }
      statistics.Add(row);
    }
    return [this, statistics, unlabelled, unlabelled_line](const Place& place) {
      unlabelled_.Update(Within(place.PartAndLine(unlabelled_line), unlabelled));
      statistics_.Merge(statistics);
      return absl::OkStatus();
    };
  }

  absl::Status Resolve(TableInfo& info, TextStyle& style) override {
    const bool has_lists = statistics_.has_lists;
    if (!has_lists) RETURN_IF_ERROR(unlabelled_);
    info.schema = arrow::schema(
        {has_lists ? WithTag(arrow::Field("label", arrow::utf8()), ColumnTag::kLabelSets)
                   : arrow::field("label", arrow::float64()),
         arrow::field("features", VectorType())});
    if (has_lists) info.declared_text = {kLabelColumn};
    info.label_column = kLabelColumn;
    info.values = statistics_.values;
    const int64_t rows = std::reduce(info.part_rows.begin(), info.part_rows.end());
    if (auto tally =
            has_lists ? std::nullopt : statistics_.label_cells.Finish(rows, DecodeLabels)) {
      info.tallies[kLabelColumn] = *std::move(tally);
    }
    style.columns = {{.marks_whole = false, .spellings = statistics_.labels}, {}};
    return absl::OkStatus();
  }

  absl::StatusOr<arrow::ArrayVector> Decode(std::span<const Record> rows,
                                            const std::vector<int>& columns) const override {
    const bool wants_features = columns != std::vector{kLabelColumn};
    std::vector<double> labels;
    arrow::StringBuilder lists;
    VectorBuilder features;
    Row row;
    for (const Record& record : rows) {
      std::string_view line = record.text;
      if (!row.ParseLabel(line).ok()) return ChangedError();
      if (statistics_.has_lists) {
        RETURN_IF_ERROR(FromArrow(lists.Append(row.label_text)));
      } else if (row.label) {
        labels.push_back(*row.label);
      } else {
        return ChangedError();
      }
      if (!wants_features) continue;
      if (!row.ParseFeatures(line).ok()) return ChangedError();
      if (!row.indices.empty() && row.indices.back() >= statistics_.size) return ChangedError();
      features.Append({true, statistics_.size, row.indices, row.values});
    }
    arrow::ArrayVector both(2);
    both[0] = LabelArray(std::move(labels));
    if (statistics_.has_lists) {
      ASSIGN_OR_RETURN(both[0], FromArrow(lists.Finish()));
    }
    ASSIGN_OR_RETURN(both[1], features.Finish());
    arrow::ArrayVector arrays;
    for (const int column : columns) arrays.push_back(both[column]);
    return arrays;
  }

 private:
  const Syntax syntax_;
  LineStatistics statistics_;
  // The first line without a label. That is an error unless some line has several.
  absl::Status unlabelled_;
};

}  // namespace

bool IsLabelList(std::string_view text) {
  for (const std::string_view label : absl::StrSplit(text, ',')) {
    if (!ParseFinite(label)) return false;
  }
  return true;
}

bool LooksLikeLibsvm(std::string_view start, bool named_csv) {
  if (named_csv && start.find_first_of(",;|") != std::string_view::npos) return false;
  RecordSplitter splitter(start, {.cr_ends_line = DetectCrEndsLine(start)});
  int rows = 0;
  while (const std::optional<Record> record = splitter.Next()) {
    std::string_view line = record->text;
    const std::string_view first = TakeToken(line);
    if (first.empty()) continue;
    const std::string_view second = TakeToken(line);
    // In a table, a comma after the second token would start another cell.
    const bool is_label = ParsePlainNumber(first).has_value() ||
                          (IsLabelList(first) && second.find(',') == std::string_view::npos);
    // A first row of text that is followed by no feature is a table's header.
    if (++rows == 1 && !is_label && !LooksLikeFeature(second)) return false;
    if (LooksLikeFeature(second) && (is_label || LooksLikeFeature(first))) return true;
  }
  return false;
}

std::unique_ptr<TextParser> MakeLibsvmParser(std::string_view head, bool multi_label) {
  return std::make_unique<LibsvmParser>(DetectCrEndsLine(head), multi_label);
}

}  // namespace ballast::io
