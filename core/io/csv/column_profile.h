#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"

#include "core/io/csv/cells.h"
#include "core/io/csv/few_spellings.h"
#include "core/io/csv/layout.h"
#include "core/io/text/decimal_marks.h"
#include "core/io/text/numbers.h"
#include "core/io/text/parser.h"
#include "core/io/text/style.h"

namespace ballast::io {

// The spellings of a missing cell.
class MissingMarks {
 public:
  enum class Kind {
    kValue,
    kMissing,
    kMissingNumber,  // Such as "-": missing among numbers, but a value among text.
  };

  // The usual ones, unless some are stated. A blank is always one.
  explicit MissingMarks(std::vector<std::string> stated = {}) : stated_(std::move(stated)) {}

  Kind Classify(std::string_view text) const {
    const bool may_be_mark =
        text.empty() || is_stated() ||
        (kStartsAMark[static_cast<uint8_t>(text.front())] && text.size() <= kLongestMark);
    return may_be_mark ? LookUp(text) : Kind::kValue;
  }
  // Otherwise no finite number is a mark.
  bool is_stated() const { return !stated_.empty(); }

 private:
  static constexpr size_t kLongestMark = 7;
  static const std::array<bool, 256> kStartsAMark;

  Kind LookUp(std::string_view text) const;

  std::vector<std::string> stated_;
};

// How to read and write one column.
struct CellRule {
  enum class Type { kInteger, kReal, kText, kDate };

  Type type = Type::kText;
  // A quoted "NA" is missing, as the column quotes all that it holds.
  bool quotes_marks = false;
  // If set, a quoted cell that is one of these is no missing cell, however it is spelled. With
  // `has_bare_categories`, neither is a bare one.
  const absl::flat_hash_set<std::string>* categories = nullptr;
  bool has_bare_categories = false;
  CellStyle style;
};

// What the cells of a column have in common. Profiles of consecutive rows merge into the one that
// all those rows would give.
class ColumnProfile {
 public:
  // `cells` are those of `rows`.
  void Add(CellColumn cells, std::span<const Record> rows, Declared declared,
           const MissingMarks& marks);
  void Merge(const ColumnProfile& later, const Place& place);

  // The cells that are not empty.
  int64_t filled() const { return numbers_ + texts_ + marks_; }
  bool is_blank() const { return filled() == 0; }
  // The decimal mark, if the column holds numbers that only one explains.
  std::optional<char> evident_decimal() const;

  // What the columns with an evident decimal mark show.
  struct TableMarks {
    MarkCounts counts;
    std::array<std::string, 2> examples;  // A cell that shows the point, and one for the comma.
  };
  void AddTo(TableMarks& table) const;

  struct Context {
    const ColumnLayout& column;
    // Stated by the caller.
    std::optional<char> decimal;
    // This is as in ReadOptions.
    std::optional<char> usual_decimal;
    char delimiter;
    // This says whether the caller says how missing cells are spelled.
    bool has_stated_marks;
    // This says whether cells are taken as they stand. Amounts then stay text, unless the column is
    // declared to hold numbers, and 12.500 is a fraction unless something says otherwise.
    bool exact_text;
    const TableMarks& table;
    // How a model's training table wrote this column, whether the two have the same delimiter, and
    // whether no column of this one shows another decimal mark than it had there.
    const Notation* trained = nullptr;
    bool has_trained_delimiter = false;
    bool has_trained_marks = false;
    // This says whether nothing will read the column's values.
    bool is_unused = false;
    // This says whether the column is declared only because a model expects numbers in it.
    bool is_expected = false;
    // These two are as in ExpectedTable.
    bool allows_bad_cells = false;
    std::string_view bad_cell_advice;
  };
  // InvalidArgument if the column breaks its declaration, or its numbers can be read in two ways.
  absl::StatusOr<CellRule> Resolve(const Context& context,
                                   std::vector<std::string>& warnings) const;

 private:
  // The first cell of some kind.
  struct Example {
    void Note(std::string_view cell, int32_t at);
    void Merge(const Example& later, const Place& place);

    std::string text;  // Empty if there is none.
    int32_t line = 0;
    std::string where;  // Once merged.
  };

  // The numbers under one decimal mark.
  struct Reading {
    void Add(const std::optional<Number>& number, std::string_view cell, int32_t line,
             char decimal);
    void Merge(const Reading& later, const Place& place);
    bool fits() const { return misfit.text.empty(); }

    Example misfit;
    AmountStyle amounts;
    bool has_reals = false;
    bool has_marks = false;  // Unlike 1E234, which may well be a code.
    bool has_long_integers = false;
  };

  bool AddShortNumber(std::string_view text);
  bool AddLongFraction(std::string_view text);
  bool AddOther(const Cell& cell, int32_t line, bool may_be_number, const MissingMarks& marks);
  bool AddNumber(std::string_view text, int32_t line, const MissingMarks& marks);
  void AddText(std::string_view text, int32_t line);
  // Returns whether a further number like 12.5 would change nothing.
  bool has_decimal_points() const { return point_.has_reals && point_.has_marks && !comma_.fits(); }
  void SettleSpellings(const Context& context, CellStyle& style) const;
  absl::StatusOr<char> ChooseDecimal(const Context& context) const;
  absl::StatusOr<char> Weigh(const Context& context, char shown) const;
  std::optional<char> ResolveAmbiguity(const Context& context, std::optional<char> usual) const;
  CellRule::Type SettleText(const Context& context, CellStyle& style,
                            std::vector<std::string>& warnings) const;

  int64_t numbers_ = 0;
  int64_t texts_ = 0;
  int64_t marks_ = 0;  // Missing cells that are not blank.
  Reading point_;
  Reading comma_;
  MarkCounts mark_counts_;
  Example first_text_;
  Example ambiguous_;
  bool has_codes_ = false;
  bool has_plain_integers_ = false;
  bool all_texts_are_dates_ = true;
  bool all_texts_are_initials_ = true;  // Such as EU.

  char quote_ = '\0';
  bool has_bare_values_ = false;
  bool has_bare_marks_ = false;
  bool all_padded_ = true;
  std::optional<std::string> first_mark_;
  std::string first_quoted_mark_;  // With its quotes.
  Spellings spellings_;
  FewSpellings few_spellings_;
};

}  // namespace ballast::io
