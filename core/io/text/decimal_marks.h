// A cell such as 1,234 can be read with either decimal mark, and one such as 2,5 shows which is
// meant. But a stray cell must not change what all the others mean, so the cells are counted.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/io/text/amounts.h"

namespace ballast::io {

constexpr char OtherMark(char mark) { return mark == '.' ? ',' : '.'; }

// Counts the numbers of a column by what they show of its decimal mark.
class MarkCounts {
 public:
  // Takes `count` cells of a number that ParseAmount accepts with the mark `decimal`.
  void Add(std::string_view number, char decimal, int64_t count = 1);
  // A quicker way to add a cell such as -12.5, which has that many decimals.
  void AddPlain(std::string_view number, size_t decimals) {
    if (decimals == kGroupDigits) return Add(number, '.');
    ++showing_[0];
  }
  void Merge(const MarkCounts& other);

  // Returns how many numbers can only be read with this decimal mark.
  int64_t Showing(char decimal) const { return showing_[decimal == ',']; }
  // Returns how many can be read in both ways, and are written with this mark.
  int64_t Ambiguous(char mark) const { return ambiguous_[mark == ',']; }
  // Returns whether a number that is not ambiguous has this mark before exactly three digits, as
  // 0.125 and 1.250,50 have the point. It then shows what the mark means in the ambiguous ones.
  bool Explains(char mark) const { return explains_[mark == ',']; }

 private:
  static constexpr size_t kGroupDigits = 3;

  std::array<int64_t, 2> showing_ = {};  // In all three, the point comes first.
  std::array<int64_t, 2> ambiguous_ = {};
  std::array<bool, 2> explains_ = {};
};

// Returns the decimal mark that these numbers show, if any that show the other one are strays.
std::optional<char> UsualMark(const MarkCounts& numbers);

struct MarkEvidence {
  char shown;                      // The column's own cells show this mark, or else the table's do.
  const MarkCounts& table;         // Of the columns whose numbers fit only one mark.
  std::optional<char> by_default;  // What a table that shows no mark is taken to have.
  const Notation* trained = nullptr;  // How a model's training table wrote the column.
};

// Returns the mark to read the column's ambiguous numbers with. That is the shown one, unless a few
// stray cells show it among many that are written as in training. It returns nothing if the cells
// are too few to settle the matter.
std::optional<char> WeighEvidence(const MarkCounts& column, const MarkEvidence& evidence);

// Returns the message for that last case. `example` is a cell that shows the mark, or is empty.
std::string DescribeWeakEvidence(std::string_view column, std::string_view example);

}  // namespace ballast::io
