#include "core/io/csv/delimited_parser.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "arrow/type.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arff/arff_header.h"
#include "core/io/arrow_status.h"
#include "core/io/columns/column_tags.h"
#include "core/io/columns/label_names.h"
#include "core/io/csv/cell_counter.h"
#include "core/io/csv/column_decoder.h"
#include "core/io/csv/column_profile.h"
#include "core/io/csv/dialect.h"
#include "core/io/csv/expected_columns.h"
#include "core/io/csv/row_splitter.h"
#include "core/io/expected_table.h"
#include "core/io/limits.h"
#include "core/io/text/encoding.h"
#include "core/io/text/unicode.h"

namespace ballast::io {
namespace {

// Each batch costs something per column, so wide tables get larger ones.
constexpr int64_t kBatchBytesPerColumn = 256;
// A few bytes of a sparse row fill every column, so there width makes batches smaller instead.
constexpr int64_t kSparseBatchBytesTimesColumns = 64 * kMiB;
constexpr size_t kMaxWarnings = 12;
constexpr std::string_view kCodeFence = "```";

// Names the unnamed by position, and numbers the repeats.
void CompleteNames(std::vector<ColumnLayout>& columns) {
  absl::flat_hash_set<std::string> taken;
  for (const ColumnLayout& column : columns) taken.insert(column.name);
  absl::flat_hash_map<std::string, int> uses;
  for (size_t i = 0; i < columns.size(); ++i) {
    std::string& name = columns[i].name;
    const bool is_given = !name.empty();
    const std::string stem = is_given ? name : absl::StrCat("column_", i + 1);
    int& use = uses[stem];
    if (is_given && use == 0) {
      use = 1;
      continue;
    }
    do {
      name = ++use == 1 ? stem : absl::StrCat(stem, "_", use);
    } while (!taken.insert(name).second);
  }
}

absl::Status Declare(const std::vector<std::string>& names, Declared declared, Layout& layout) {
  for (const std::string& name : names) {
    auto column = std::ranges::find(layout.columns, name, &ColumnLayout::name);
    if (column == layout.columns.end()) {
      column = std::ranges::find(layout.columns, Folded(name),
                                 [](const ColumnLayout& each) { return Folded(each.name); });
    }
    if (column == layout.columns.end()) {
      return absl::InvalidArgumentError(
          absl::StrCat("there is no column ", Quoted(name), " to read as ",
                       declared == Declared::kText ? "text" : "numbers"));
    }
    column->declared = declared;
  }
  return absl::OkStatus();
}

MissingMarks MarksOf(const Layout& layout, const ReadOptions& options) {
  std::vector<std::string> marks = MissingValuesOf(options);
  if (layout.syntax.weka) marks.insert(marks.end(), {"?", "<null>"});
  return MissingMarks(std::move(marks));
}

// What a database's shell prints below a result: "(12 rows)" or "(1 row affected)".
bool IsRowCount(std::string_view record) {
  if (!absl::ConsumePrefix(&record, "(")) return false;
  const size_t digits = record.find_first_not_of("0123456789");
  if (digits == 0 || digits == std::string_view::npos) return false;
  record.remove_prefix(digits);
  if (!absl::ConsumePrefix(&record, " rows") && !absl::ConsumePrefix(&record, " row")) return false;
  return record == ")" || record == " affected)";
}

// What psql prints below its header: "---+-----".
bool IsRule(std::string_view record) {
  return record.starts_with("--") && record.find_first_not_of("-+") == std::string_view::npos;
}

// Returns whether each line within the cell has a row's delimiters, as between two stray quotes. An
// escaped quote within it shows that it was quoted on purpose.
bool SwallowsRows(const Cell& cell, int64_t column, const Layout& layout) {
  const int64_t breaks = CountLineEndings(cell.text, layout.syntax);
  const int64_t per_row = std::ssize(layout.columns) - 1;
  if (breaks == 0 || per_row == 0 || absl::StrContains(cell.text, layout.syntax.quote))
    return false;
  const std::string_view first_line =
      RecordSplitter(cell.text, {.cr_ends_line = layout.syntax.cr_ends_line}).Next()->text;
  return std::ranges::count(first_line, layout.syntax.delimiter) == per_row - column &&
         std::ranges::count(cell.text, layout.syntax.delimiter) == breaks * per_row;
}

// The columns that are likely to be the label. Those after the first `named` are seldom filled.
std::vector<int> LikelyLabels(const std::vector<ColumnLayout>& columns, size_t named) {
  const size_t last = (named > 0 ? named : columns.size()) - 1;
  std::vector<int> likely;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (i == 0 || i == last || NamesALabel(columns[i].name)) likely.push_back(i);
  }
  return likely;
}

// How many cells rows are written with.
struct Widths {
  void Add(size_t cells, int32_t line) {
    fewest = std::min(fewest, cells);
    if (cells <= most) return;
    most = cells;
    widest_line = line;
  }

  void Merge(const Widths& later, const Place& place) {
    fewest = std::min(fewest, later.fewest);
    if (later.most <= most) return;
    most = later.most;
    widest = place.PartAndLine(later.widest_line);
  }

  bool differ() const { return fewest < most; }

  size_t fewest = std::numeric_limits<size_t>::max();
  size_t most = 0;
  int32_t widest_line = 0;
  std::string widest;  // Once merged.
};

class DelimitedParser final : public TextParser {
 public:
  DelimitedParser(Layout layout, const ReadOptions& options)
      : layout_(std::move(layout)),
        options_(options),
        marks_(MarksOf(layout_, options)),
        profiles_(layout_.columns.size()) {
    for (size_t i = 0; i < layout_.columns.size(); ++i) {
      if (!layout_.columns[i].name.empty()) named_columns_ = i + 1;
    }
    CompleteNames(layout_.columns);
    counted_ = LikelyLabels(layout_.columns, named_columns_);
    counters_.resize(counted_.size());
    if (options.expected) expected_.emplace(*options.expected, layout_);
  }

  absl::Status DeclareStatedColumns() {
    RETURN_IF_ERROR(Declare(options_.text_columns, Declared::kText, layout_));
    return Declare(options_.number_columns, Declared::kNumber, layout_);
  }

  const Syntax& syntax() const override { return layout_.syntax; }

  int64_t batch_bytes() const override {
    const int64_t width = layout_.columns.size();
    return layout_.has_sparse_rows ? std::min(kMiB, kSparseBatchBytesTimesColumns / width)
                                   : std::max(kMiB, kBatchBytesPerColumn * width);
  }

  absl::StatusOr<size_t> PreambleBytes(std::string_view head) const override {
    const std::string& preamble = layout_.preamble;
    if (head.starts_with(preamble) && (preamble.empty() || preamble.size() == head.size() ||
                                       EndsLine(preamble.back(), syntax()))) {
      return preamble.size();
    }
    return OtherPreambleBytes(head);
  }

  bool IsRow(std::string_view record) const override {
    if (syntax().weka) return !absl::StripAsciiWhitespace(WithoutComment(record)).empty();
    // Files that were joined repeat their header, and their byte-order mark.
    absl::ConsumePrefix(&record, kByteOrderMark);
    if (layout_.least_cells > 1 && syntax().delimiter != ' ' && IsRowCount(record)) return false;
    if (layout_.least_cells > 1 && syntax().delimiter == '|' && IsRule(record)) return false;
    if (IsEmptyRecord(record, syntax(), !expected_ && layout_.columns.size() > 1)) {
      return expected_ && IsRowOfMissingCells(record, layout_);
    }
    return record != layout_.header && record != kCodeFence;
  }

  Merge Survey(std::span<const Record> rows) override {
    std::vector<ColumnProfile> profiles(layout_.columns.size());
    std::vector<CellCounter> counters(counted_.size());
    Widths widths;
    std::optional<int32_t> stray;
    bool has_long_cells = false;
    Tile tile(layout_, rows.size());
    for (std::span<const Record> rest = rows; !rest.empty();) {
      const std::span<const Record> some = tile.Take(rest);
      for (size_t i = 0; i < some.size(); ++i) {
        const Record& row = some[i];
        RowSplitter& splitter = tile.splitter(i);
        if (absl::Status status = splitter.Split(row.text); !status.ok()) {
          return [status, at = row.line](const Place& place) {
            return Within(place.Line(at), status);
          };
        }
        widths.Add(splitter.written_cells(), row.line);
        if (has_long_cells || !HasLineEnding(row.text, syntax())) continue;
        has_long_cells = std::ranges::none_of(splitter.cells(), [&](const Cell& cell) {
          return SwallowsRows(cell, &cell - splitter.cells().data(), layout_);
        });
        if (!stray) stray = row.line;
      }
      const std::span<const Cell* const> cells = tile.Cells();
      for (size_t i = 0; i < profiles.size(); ++i) {
        profiles[i].Add({cells, i}, some, layout_.columns[i].declared, marks_);
      }
      for (size_t i = 0; i < counters.size(); ++i) {
        for (const Cell* row : cells) counters[i].Add(row[counted_[i]]);
      }
    }
    return [this, profiles = std::move(profiles), counters = std::move(counters), widths, stray,
            has_long_cells](const Place& place) {
      for (size_t i = 0; i < profiles.size(); ++i) profiles_[i].Merge(profiles[i], place);
      for (size_t i = 0; i < counters.size(); ++i) counters_[i].Merge(counters[i]);
      widths_.Merge(widths, place);
      if (stray && stray_quote_.empty()) stray_quote_ = place.PartAndLine(*stray);
      has_long_cells_ |= has_long_cells;
      return absl::OkStatus();
    };
  }

  absl::Status Resolve(TableInfo& info, TextStyle& style) override {
    size_t width = profiles_.size();
    const size_t least = std::max<size_t>({named_columns_, expected_ ? expected_->width() : 0, 1});
    while (width > least && profiles_[width - 1].is_blank()) --width;
    RETURN_IF_ERROR(CheckQuotes());
    const int64_t rows = std::reduce(info.part_rows.begin(), info.part_rows.end());
    std::vector<std::string> warnings = RowWarnings(profiles_[width - 1], rows);
    const std::optional<char> decimal = syntax().weka ? '.' : options_.decimal;
    ColumnProfile::TableMarks table_marks;
    for (const ColumnProfile& profile : profiles_) profile.AddTo(table_marks);
    if (expected_) expected_->Compare(profiles_);
    arrow::FieldVector fields;
    for (size_t i = 0; i < width; ++i) {
      const ColumnLayout& column = layout_.columns[i];
      ColumnProfile::Context context = {column,
                                        decimal,
                                        options_.usual_decimal,
                                        syntax().delimiter,
                                        marks_.is_stated(),
                                        options_.exact_text,
                                        table_marks};
      if (expected_) expected_->AddTo(context, i);
      if (options_.usual_decimal) {
        context.trained = nullptr;
        context.has_trained_marks = false;
      }
      ASSIGN_OR_RETURN(CellRule rule, profiles_[i].Resolve(context, warnings));
      if (expected_) expected_->AddTo(rule, i);
      if (syntax().weka) {
        rule.quotes_marks = false;
        rule.style.missing = "?";
      }
      if (column.declared == Declared::kText) info.declared_text.push_back(i);
      fields.push_back(MakeField(column.name, rule.type));
      style.columns.push_back(rule.style);
      rules_.push_back(std::move(rule));
    }
    for (const int column : options_.partial_columns) {
      if (column < std::ssize(fields)) fields[column] = AsPartial(*fields[column]);
    }
    // The row numbers of tables that were joined repeat.
    if (layout_.has_row_names
            ? rules_[0].type != CellRule::Type::kDate
            : layout_.starts_unnamed && rules_[0].type == CellRule::Type::kInteger) {
      fields[0] = WithTag(*fields[0], ColumnTag::kRowIndex);
    }
    if (warnings.size() > kMaxWarnings) {
      warnings[kMaxWarnings - 1] =
          absl::StrCat(warnings.size() - kMaxWarnings + 1, " more warnings are left out");
      warnings.resize(kMaxWarnings);
    }
    info.warnings.insert(info.warnings.end(), warnings.begin(), warnings.end());
    info.schema = arrow::schema(std::move(fields));
    info.label_column = layout_.label_column;
    info.values = width * rows;
    info.tallies = Tallies(rows);
    style.preamble = layout_.preamble;
    style.names_end = layout_.names_end;
    style.units_row = layout_.units_row;
    style.omits_first_name = layout_.omits_first_name;
    style.has_r_row_names = options_.names_new_rows && layout_.has_r_row_names &&
                            HasTag(*info.schema->field(0), ColumnTag::kRowIndex);
    style.missing_values = MissingValuesOf(options_);
    style.trailing_cells = (widths_.most > 0 ? widths_.most : profiles_.size()) - width;
    style.is_uneven = widths_.differ();
    // Added attributes must follow the others directly.
    if (syntax().weka) style.is_uneven |= std::exchange(style.trailing_cells, 0) > 0;
    profiles_ = {};
    counters_ = {};
    return absl::OkStatus();
  }

  absl::StatusOr<arrow::ArrayVector> Decode(std::span<const Record> rows,
                                            const std::vector<int>& columns) const override {
    std::vector<std::unique_ptr<ColumnDecoder>> decoders;
    decoders.reserve(columns.size());
    for (const int column : columns) {
      decoders.push_back(ColumnDecoder::Create({rules_[column], syntax(), marks_}, rows.size()));
    }
    const auto [first, last] = std::ranges::minmax(columns);
    const bool is_regular = !widths_.differ() && widths_.most == layout_.columns.size();
    for (Tile tile(layout_, rows.size()); !rows.empty();) {
      const std::span<const Record> some = tile.Take(rows);
      for (size_t i = 0; i < some.size(); ++i) {
        const bool is_split = is_regular ? tile.splitter(i).SplitSome(some[i].text, first, last)
                                         : tile.splitter(i).Split(some[i].text).ok();
        if (!is_split) return ChangedError();
      }
      const std::span<const Cell* const> cells = tile.Cells();
      for (size_t i = 0; i < columns.size(); ++i) {
        if (!decoders[i]->Append({cells, static_cast<size_t>(columns[i])})) return ChangedError();
      }
    }
    arrow::ArrayVector arrays;
    for (const auto& decoder : decoders) arrays.push_back(decoder->Finish());
    return arrays;
  }

 private:
  std::map<int, Tally> Tallies(int64_t rows) const {
    std::map<int, Tally> tallies;
    for (size_t i = 0; i < counted_.size() && counted_[i] < std::ssize(rules_); ++i) {
      const auto decode = [&](std::span<const Cell> cells) -> std::shared_ptr<arrow::Array> {
        std::vector<const Cell*> starts;
        for (const Cell& cell : cells) starts.push_back(&cell);
        const auto decoder =
            ColumnDecoder::Create({rules_[counted_[i]], syntax(), marks_}, cells.size());
        return decoder->Append({starts}) ? decoder->Finish() : nullptr;
      };
      if (auto tally = counters_[i].Finish(rows, decode)) tallies[counted_[i]] = *std::move(tally);
    }
    return tallies;
  }

  // Where other cells span lines too, one that has a row's delimiters has them by chance.
  absl::Status CheckQuotes() const {
    if (stray_quote_.empty() || has_long_cells_ || options_.quote || syntax().weka ||
        syntax().quote != '"') {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(
        stray_quote_ +
        ": a quoted cell takes in lines that look like rows; pass `quote=''` if they are rows, "
        "or `quote='\"'` if they are one cell");
  }

  // An unquoted delimiter can pass for an empty cell at the end only if the last column has some.
  std::vector<std::string> RowWarnings(const ColumnProfile& last, int64_t rows) const {
    std::vector<std::string> warnings = layout_.warnings;
    if (widths_.differ() && last.filled() < rows) {
      warnings.push_back(absl::StrCat(widths_.widest, " has ", widths_.most,
                                      " cells, and other rows ", widths_.fewest,
                                      "; empty cells at the end are ignored, so check that no cell "
                                      "holds a delimiter without quotes"));
    }
    return warnings;
  }

  // For a part that starts unlike the first. It may go without a header, but not have another.
  absl::StatusOr<size_t> OtherPreambleBytes(std::string_view head) const {
    if (!syntax().weka && layout_.preamble.empty()) return 0;
    ReadOptions options = options_;
    options.delimiter = syntax().delimiter;
    options.quote = syntax().quote;
    if (!layout_.names_end) options.header = false;
    ASSIGN_OR_RETURN(Layout other, syntax().weka ? ParseDeclarations(layout_.format, head)
                                                 : DetectLayout(head, options));
    if (!other.names_end) return other.preamble.size();
    CompleteNames(other.columns);
    const auto [theirs, ours] = std::ranges::mismatch(other.columns, layout_.columns, {},
                                                      &ColumnLayout::name, &ColumnLayout::name);
    if (theirs == other.columns.end() && ours == layout_.columns.end())
      return other.preamble.size();
    const auto describe = [](auto column, const Layout& layout) {
      return column == layout.columns.end() ? "absent" : Quoted(column->name);
    };
    return absl::InvalidArgumentError(
        absl::StrCat("column ", ours - layout_.columns.begin() + 1, " is ", describe(theirs, other),
                     " here but ", describe(ours, layout_),
                     " in the first part; the parts of a table must have the same columns"));
  }

  Layout layout_;
  const ReadOptions options_;
  const MissingMarks marks_;
  std::optional<ExpectedColumns> expected_;
  size_t named_columns_ = 0;  // Up to the last that the file names.
  std::vector<int> counted_;  // The columns whose cells are counted, ascending.
  Widths widths_;
  // Until the table is settled.
  std::vector<CellCounter> counters_;  // One for each of those.
  std::vector<ColumnProfile> profiles_;
  std::string stray_quote_;  // Where the first row of several lines is.
  bool has_long_cells_ =
      false;  // This says whether some such row does not look like swallowed rows.
  // From then on.
  std::vector<CellRule> rules_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TextParser>> MakeDelimitedParser(Layout layout,
                                                                const ReadOptions& options) {
  for (size_t i = 0; i < layout.columns.size(); ++i) {
    if (layout.columns[i].name.find('\0') == std::string::npos) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("the name of column ", i + 1,
                     " holds a NUL character; remove it, or name the file's true `encoding`"));
  }
  if (layout.columns.size() > kMaxColumns) {
    return absl::OutOfRangeError(absl::StrCat(layout.columns.size(),
                                              " columns or more are over the limit of ",
                                              kMaxColumns, "; use LIBSVM text or a vector column"));
  }
  auto parser = std::make_unique<DelimitedParser>(std::move(layout), options);
  RETURN_IF_ERROR(parser->DeclareStatedColumns());
  return parser;
}

}  // namespace ballast::io
