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
  void AddPlain(std::string_view number, int decimals) {
    if (decimals == kGroupDigits) return Add(number, '.');
    ++showing_[0];
  }
  void Merge(const MarkCounts& other);

  // Returns how many numbers can only be read with this decimal mark.
  int64_t Showing(char decimal) const { return showing_[decimal == ',']; }
  // Returns how many can be read in both ways, and are written with this mark.
  int64_t Ambiguous(char mark) const { return ambiguous_[mark == ',']; }

 private:
  static constexpr int kGroupDigits = 3;

  std::array<int64_t, 2> showing_ = {};  // In both, the point comes first.
  std::array<int64_t, 2> ambiguous_ = {};
};

// What speaks for a decimal mark, and what against it.
struct MarkEvidence {
  char shown = '.';
  int64_t cells = 0;  // So many show it, in the column itself or elsewhere in its table.
  std::optional<char> otherwise;      // The mark that would be taken without those cells.
  const Notation* trained = nullptr;  // How a model's training table wrote the column.
};

// Returns the mark to read the column's ambiguous numbers with. That is the shown one, unless a few
// stray cells show it among many that are written as in training. It returns nothing if the cells
// are too few to settle the matter.
std::optional<char> WeighEvidence(const MarkCounts& column, const MarkEvidence& evidence);

// Returns the message for that last case. `example` is a cell that shows the mark, or is empty.
std::string DescribeWeakEvidence(std::string_view column, const MarkEvidence& evidence,
                                 std::string_view example);

}  // namespace ballast::io
