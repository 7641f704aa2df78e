#include "core/table/label_sets.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/array_nested.h"
#include "arrow/compute/cast.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/columns/column_tags.h"
#include "core/table/classes.h"
#include "core/table/numbers.h"

namespace ballast::table {
namespace {

constexpr std::string_view kLabelSeparators = ",;|";

std::optional<bool> ParseFlag(std::string_view text) {
  const std::string word = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  const std::optional<double> number = ParseNumber(word);
  if (number == 1 || word == "true" || word == "yes" || word == "t" || word == "y") return true;
  if (number == 0 || word == "false" || word == "no" || word == "f" || word == "n") return false;
  return std::nullopt;
}

bool IsQuote(char c) { return c == '\'' || c == '"'; }

// Removes the brackets around a list, and returns them. Parentheses also occur in plain labels, so
// they count only around quoted ones.
std::string_view TakeBrackets(std::string_view& text) {
  text = absl::StripAsciiWhitespace(text);
  if (text == "set()") text = "{}";  // Python writes an empty set like this.
  for (const std::string_view pair : {"[]", "{}", "()"}) {
    if (text.size() < 2 || text.front() != pair[0] || text.back() != pair[1]) continue;
    const std::string_view inner = absl::StripAsciiWhitespace(text.substr(1, text.size() - 2));
    if (pair == "()" && !inner.empty() && !IsQuote(inner.front())) continue;
    text = inner;
    return pair;
  }
  return {};
}

// Returns the length of the quoted label with which the text starts, or 0 if there is none. After
// its closing quote comes the end, a separator, or a blank and the next quoted label.
size_t QuotedLength(std::string_view text) {
  if (!IsQuote(text.front())) return 0;
  for (size_t at = 1; at < text.size(); at += text[at] == '\\' ? 2 : 1) {
    if (text[at] != text.front()) continue;
    const std::string_view next = absl::StripLeadingAsciiWhitespace(text.substr(at + 1));
    if (next.empty() || absl::StrContains(kLabelSeparators, next.front())) return at + 1;
    return absl::ascii_isspace(text[at + 1]) && IsQuote(next.front()) ? at + 1 : 0;
  }
  return 0;
}

// Returns the labels that some text lists, and notes in `style` how it writes them. NumPy writes an
// array with only blanks between its items, as in ['a' 'b'] or [1 3].
std::vector<std::string_view> SplitList(std::string_view text, ListStyle& style) {
  style.brackets = TakeBrackets(text);
  const bool spaced_numbers = !style.brackets.empty() &&
                              text.find_first_not_of("-0123456789 \r\n") == std::string_view::npos;
  const std::string_view ends = spaced_numbers ? " \r\n" : kLabelSeparators;
  std::vector<std::string_view> labels;
  while (!text.empty()) {
    const size_t quoted = QuotedLength(text);
    const size_t length = quoted > 0 ? quoted : std::min(text.find_first_of(ends), text.size());
    const std::string_view label = quoted > 0 ? text.substr(1, length - 2)
                                              : absl::StripAsciiWhitespace(text.substr(0, length));
    if (!label.empty()) {
      labels.push_back(label);
      style.quote = text.substr(0, quoted > 0 ? 1 : 0);
    }
    text = absl::StripLeadingAsciiWhitespace(text.substr(length));
    const bool separated = !text.empty() && absl::StrContains(kLabelSeparators, text.front());
    if (labels.size() == 1 && !text.empty()) {
      style.separator = separated ? text.substr(0, text.substr(1).starts_with(' ') ? 2 : 1) : " ";
    }
    if (separated) text = absl::StripLeadingAsciiWhitespace(text.substr(1));
  }
  return labels;
}

// Returns the quote with which a label can be read back, which is `usual` if that will do.
std::string_view QuoteFor(std::string_view label, std::string_view usual) {
  if (usual.empty() && label.find_first_of(kLabelSeparators) == std::string_view::npos)
    return usual;
  const std::string_view quote = usual.empty() ? "\"" : usual;
  const size_t at = label.find(quote);
  if (at == std::string_view::npos || (at > 0 && label[at - 1] == '\\')) return quote;
  return quote == "'" ? "\"" : "'";
}

// The lists of one block, with labels that are numbered within that block.
struct BlockLists {
  void EndRow(bool labelled) {
    matrix.starts.push_back(matrix.labels.size());
    matrix.labelled.push_back(labelled);
  }

  LabelMatrix matrix;  // The labels of a row are in any order.
  Vocabulary names;
  std::optional<ListStyle> style;  // That of the first cell with several labels.
};

absl::StatusOr<BlockLists> ReadNestedLists(const arrow::Array& cells) {
  ASSIGN_OR_RETURN(const auto cast, io::FromArrow(arrow::compute::Cast(
                                        cells, arrow::large_list(cells.type()->field(0)))));
  const auto& lists = static_cast<const arrow::LargeListArray&>(*cast);
  const int64_t first = lists.value_offset(0);
  ASSIGN_OR_RETURN(const Cells items, Cells::Of(lists.values()->Slice(
                                          first, lists.value_offset(lists.length()) - first)));
  BlockLists read;
  for (const std::string& value : items.values) read.names.Add(value);
  for (int64_t row = 0; row < lists.length(); ++row) {
    for (int64_t i = 0; lists.IsValid(row) && i < lists.value_length(row); ++i) {
      const int32_t code = items.codes[lists.value_offset(row) - first + i];
      if (code != kMissing) read.matrix.labels.push_back(code);
    }
    read.EndRow(lists.IsValid(row));
  }
  return read;
}

// A cell that is a number lists only that number.
absl::StatusOr<BlockLists> ReadLists(const Block& block, int column) {
  const std::shared_ptr<arrow::Array> array = block.batch->column(column);
  const std::string name = Quoted(block.batch->column_name(column));
  if (arrow::is_list(array->type_id()) && !IsNested(*array->type()->field(0)->type())) {
    return ReadNestedLists(*array);
  }
  if (IsNested(*array->type())) {
    return absl::InvalidArgumentError(absl::StrCat(
        "column ", name, " is of type ", array->type()->ToString(), ", so it cannot list labels"));
  }
  ASSIGN_OR_RETURN(const Cells cells, Cells::Of(array));
  const bool is_number = KindOf(*array->type()) == Kind::kNumber;
  BlockLists read;
  std::vector<std::vector<int32_t>> sets;
  for (const std::string& value : cells.values) {
    if (is_number && absl::StrContains(value, '.')) {
      const int64_t row = std::ranges::find(cells.codes, std::ssize(sets)) - cells.codes.begin();
      return absl::InvalidArgumentError(
          absl::StrCat(block.Locate(row, column), ": the number ", value,
                       " is not a label; if the column lists labels between commas, pass "
                       "`text_columns=",
                       name, "`"));
    }
    ListStyle style;
    std::vector<int32_t>& set = sets.emplace_back();
    for (const std::string_view label : SplitList(value, style))
      set.push_back(read.names.Add(label));
    if (set.size() > 1 && !read.style) read.style = style;
  }
  for (const int32_t code : cells.codes) {
    if (code != kMissing) std::ranges::copy(sets[code], std::back_inserter(read.matrix.labels));
    read.EndRow(true);
  }
  return read;
}

// Returns the matrix with codes[label] for each label, less those that are negative or repeated.
LabelMatrix Renumber(const LabelMatrix& given, std::span<const int32_t> codes) {
  LabelMatrix matrix = {.labelled = given.labelled};
  std::vector<int32_t>& labels = matrix.labels;
  for (int64_t row = 0; row < given.rows(); ++row) {
    for (const int32_t label : given.Of(row)) {
      if (codes[label] >= 0) labels.push_back(codes[label]);
    }
    std::sort(labels.begin() + matrix.starts.back(), labels.end());
    labels.erase(std::unique(labels.begin() + matrix.starts.back(), labels.end()), labels.end());
    matrix.starts.push_back(labels.size());
  }
  return matrix;
}

// Returns 0, 1 or kMissing for each cell.
absl::StatusOr<Buffer<int32_t>> ReadFlags(const Block& block, int column) {
  const absl::StatusOr<Cells> cells = Cells::Of(block.batch->column(column));
  if (!cells.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("column ", Quoted(block.batch->column_name(column)),
                     " holds nested values; a column that lists labels must be alone in `labels`"));
  }
  std::vector<std::optional<bool>> flags(cells->values.size());
  std::ranges::transform(cells->values, flags.begin(), ParseFlag);
  Buffer<int32_t> codes = cells->codes;
  for (int64_t row = 0; row < std::ssize(codes); ++row) {
    if (codes[row] == kMissing) continue;
    if (!flags[codes[row]]) {
      return absl::InvalidArgumentError(
          absl::StrCat(block.Locate(row, column), ": ", Quoted(cells->values[codes[row]]),
                       " does not say whether the row has this label; write 1 or 0, true or false, "
                       "or yes or no"));
    }
    codes[row] = *flags[codes[row]];
  }
  return codes;
}

absl::StatusOr<LabelMatrix> ReadFlagColumns(const Block& block, std::span<const int> columns) {
  std::vector<Buffer<int32_t>> flags;
  for (const int column : columns) {
    ASSIGN_OR_RETURN(flags.emplace_back(), ReadFlags(block, column));
  }
  LabelMatrix matrix;
  for (int64_t row = 0, rows = block.size(); row < rows; ++row) {
    const bool labelled = flags.front()[row] != kMissing;
    for (int32_t label = 0; label < std::ssize(columns); ++label) {
      if (flags[label][row] == 1) matrix.labels.push_back(label);
      if ((flags[label][row] != kMissing) == labelled) continue;
      return absl::InvalidArgumentError(
          absl::StrCat(block.Locate(row, columns[labelled ? label : 0]),
                       ": the cell is missing, but the row's other labels are given; fill it in, "
                       "or leave all of them empty"));
    }
    matrix.starts.push_back(matrix.labels.size());
    matrix.labelled.push_back(labelled);
  }
  return matrix;
}

void AddCounts(const LabelMatrix& matrix, LabelSets& sets) {
  sets.counts.resize(sets.size());
  for (const int32_t label : matrix.labels) ++sets.counts[label];
  sets.unlabelled += std::ranges::count(matrix.labelled, false);
}

void SortLabels(LabelSets& sets) {
  const bool numbers = std::ranges::all_of(sets.names.values(), [](const std::string& name) {
    return std::isfinite(ParseNumber(name).value_or(NAN));
  });
  std::vector<int32_t> order(sets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int32_t label) {
    return std::pair(numbers ? *ParseNumber(sets.names[label]) : 0,
                     std::string_view(sets.names[label]));
  });
  const Vocabulary names = std::exchange(sets.names, {});
  const std::vector<int64_t> counts = std::exchange(sets.counts, {});
  for (const int32_t label : order) {
    sets.names.Add(names[label]);
    sets.counts.push_back(counts[label]);
  }
}

absl::StatusOr<LabelSets> CountLists(const io::Source& source, int column,
                                     const Progress& progress) {
  LabelSets sets = {.columns = {column}, .is_list = true};
  std::optional<ListStyle> style;
  const auto add = [&](const BlockLists& lists) {
    if (!style) style = lists.style;
    std::vector<int32_t> codes;
    for (const std::string& name : lists.names.values()) {
      const int32_t known = sets.names.Match(name);
      codes.push_back(known == kUnseen ? sets.names.Add(name) : known);
    }
    AddCounts(Renumber(lists.matrix, codes), sets);
    if (sets.size() <= kMaxClasses) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("column ", Quoted(source.schema()->field(column)->name()), " lists more than ",
                     kMaxClasses, " labels; choose other columns with `labels`"));
  };
  const auto read = [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
    ASSIGN_OR_RETURN(BlockLists lists, ReadLists({batch.data, batch.first_row}, 0));
    return [&add, lists = std::move(lists)] { return add(lists); };
  };
  RETURN_IF_ERROR(source.Map({.columns = std::vector{column}, .progress = progress}, read));
  sets.style = style.value_or(ListStyle());
  SortLabels(sets);
  // If no cell has several labels, a column of flags is told from one of lists by its values.
  const arrow::Field& field = *source.schema()->field(column);
  sets.is_list = style || IsNested(*field.type()) || io::HasTag(field, io::ColumnTag::kLabelSets) ||
                 source.format() == io::Format::kLibsvm ||
                 !std::ranges::all_of(sets.names.values(), [](const std::string& name) {
                   return ParseFlag(name).has_value();
                 });
  return sets;
}

std::optional<int> MarkedColumn(const arrow::Schema& schema) {
  for (int column = 0; column < schema.num_fields(); ++column) {
    if (io::HasTag(*schema.field(column), io::ColumnTag::kLabelSets)) return column;
  }
  return std::nullopt;
}

}  // namespace

void LabelMatrix::Append(const LabelMatrix& later) {
  for (int64_t row = 0; row < later.rows(); ++row) {
    starts.push_back(std::ssize(labels) + later.starts[row + 1]);
  }
  labels.insert(labels.end(), later.labels.begin(), later.labels.end());
  labelled.insert(labelled.end(), later.labelled.begin(), later.labelled.end());
}

std::string ListStyle::Join(std::span<const std::string> labels) const {
  std::string text = brackets.substr(0, 1);
  for (size_t i = 0; i < labels.size(); ++i) {
    const std::string_view mark = QuoteFor(labels[i], quote);
    absl::StrAppend(&text, i > 0 ? separator : "", mark, labels[i], mark);
  }
  if (brackets == "()" && labels.size() == 1) text += ',';  // As in a Python tuple.
  return brackets.empty() ? text : text + brackets.back();
}

absl::StatusOr<LabelMatrix> LabelSets::Of(const Block& block) const {
  if (!is_list) return ReadFlagColumns(block, columns);
  ASSIGN_OR_RETURN(const BlockLists lists, ReadLists(block, columns.front()));
  std::vector<int32_t> codes;
  for (const std::string& name : lists.names.values()) codes.push_back(names.Match(name));
  return Renumber(lists.matrix, codes);
}

absl::StatusOr<LabelMatrix> LabelSets::Of(const Rows& rows, ThreadPool& pool) const {
  std::vector<LabelMatrix> parts(rows.blocks().size());
  RETURN_IF_ERROR(pool.ForEach(parts.size(), [&](int64_t b) -> absl::Status {
    ASSIGN_OR_RETURN(parts[b], Of(rows.blocks()[b]));
    return absl::OkStatus();
  }));
  LabelMatrix matrix;
  for (const LabelMatrix& part : parts) matrix.Append(part);
  return matrix;
}

bool HasLabelSets(const io::Source& source) { return MarkedColumn(*source.schema()).has_value(); }

absl::StatusOr<std::vector<int>> FindLabelColumns(const io::Source& source,
                                                  std::span<const std::string> requested) {
  const arrow::Schema& schema = *source.schema();
  std::vector<int> columns;
  for (const std::string& name : requested) {
    ASSIGN_OR_RETURN(const int column, FindColumn(schema, name, "label"));
    if (std::ranges::count(columns, column) > 0) {
      return absl::InvalidArgumentError(absl::StrCat(
          "`labels` names column ", Quoted(schema.field(column)->name()), " twice; name it once"));
    }
    columns.push_back(column);
  }
  if (!columns.empty()) return columns;
  if (const std::optional<int> marked = MarkedColumn(schema)) return std::vector{*marked};
  if (source.label_column()) return std::vector{*source.label_column()};
  return absl::InvalidArgumentError(
      "the table does not say which columns hold its labels; name them in `labels`");
}

absl::StatusOr<LabelSets> CountLabelSets(const io::Source& source, std::vector<int> columns,
                                         const Progress& progress) {
  if (columns.size() == 1) {
    ASSIGN_OR_RETURN(LabelSets lists, CountLists(source, columns.front(), progress));
    if (lists.is_list) return lists;
  }
  LabelSets sets = {.columns = std::move(columns)};
  for (const int column : sets.columns) {
    const std::string& name = source.schema()->field(column)->name();
    if (sets.names.Find(name) != kUnseen) {
      return absl::InvalidArgumentError(
          absl::StrCat("two columns of labels are called ", Quoted(name), "; rename one"));
    }
    sets.names.Add(name);
  }
  sets.counts.resize(sets.size());
  std::vector<int> scanned(sets.size());
  std::iota(scanned.begin(), scanned.end(), 0);
  const auto count = [&](const io::Batch& batch) -> absl::StatusOr<Pipeline::Step> {
    ASSIGN_OR_RETURN(LabelMatrix matrix, ReadFlagColumns({batch.data, batch.first_row}, scanned));
    return [&sets, matrix = std::move(matrix)] {
      AddCounts(matrix, sets);
      return absl::OkStatus();
    };
  };
  RETURN_IF_ERROR(source.Map(
      {.columns = sets.columns, .progress = sets.size() == 1 ? progress.Part(1, 1) : progress},
      count));
  return sets;
}

absl::StatusOr<Interpretation> InterpretWithLabels(const io::Source& source,
                                                   std::span<const int> columns,
                                                   RoleOptions options, const Progress& progress) {
  const arrow::Schema& schema = *source.schema();
  ASSIGN_OR_RETURN(const StatedRoles stated, StateRoles(schema, std::nullopt, options));
  for (const int column : columns) {
    if (stated[column]) {
      return absl::InvalidArgumentError(
          absl::StrCat("column ", Quoted(schema.field(column)->name()),
                       " cannot have two roles, label and ", RoleName(*stated[column])));
    }
    // A name may itself look like a position.
    std::string& position = options.carry.emplace_back(absl::StrCat(column + 1));
    while (!schema.GetAllFieldIndices(position).empty()) position.insert(0, "0");
  }
  ASSIGN_OR_RETURN(Interpretation read, Interpret(source, std::nullopt, options, progress));
  for (const int column : columns) read.roles[column] = Role::kLabel;
  return read;
}

}  // namespace ballast::table
