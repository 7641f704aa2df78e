// Labels and categories of every Arrow type are known by their spelling: text as it is, booleans as
// "true" and "false", whole numbers as integers, other numbers in the shortest form that reads
// back. So 1 is the same value in an int8, a float64, a decimal and a dictionary column.

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

#include "base/buffer.h"

namespace ballast::table {

inline constexpr int32_t kMissing = -1;  // This is the code of a null or a NaN.
inline constexpr int32_t kUnseen = -2;   // This is the code of a value that a vocabulary lacks.

// Returns the spelling of a number.
std::string SpellNumber(double number);

// Holds an array's cells as indices into its distinct values.
struct Cells {
  // Returns the cells of an array. It fails for a nested type.
  static absl::StatusOr<Cells> Of(const std::shared_ptr<arrow::Array>& array);

  std::vector<std::string> values;  // The values are in order of first appearance.
  Buffer<int32_t> codes;            // Each cell has an index or kMissing.
};

// Holds distinct spellings, numbered in the order they were added. Const methods are thread-safe.
class Vocabulary {
 public:
  // Returns the code of `value`, and adds the value first if it is new.
  int32_t Add(std::string_view value);

  int32_t size() const { return values_.size(); }
  const std::string& operator[](int32_t code) const { return values_[code]; }
  const std::vector<std::string>& values() const { return values_; }

  // Returns the code of exactly this spelling, or kUnseen.
  int32_t Find(std::string_view value) const;
  // Works like Find, but falls back on the one value, if there is just one, that differs only in
  // padding, quotes or the way a number or boolean is written: `1`, `+1`, `1.0` and `'1'` all
  // match.
  int32_t Match(std::string_view value) const;

  // Writes each cell's code by Match, or kMissing, to every `stride`th place of `codes`.
  void Encode(const Cells& cells, int32_t* codes, int64_t stride = 1) const;

 private:
  std::vector<std::string> values_;
  absl::flat_hash_map<std::string, int32_t> codes_;
  // The keys are the spellings with those differences removed. The code is kUnseen where several
  // values share a key.
  absl::flat_hash_map<std::string, int32_t> loose_codes_;
};

}  // namespace ballast::table
