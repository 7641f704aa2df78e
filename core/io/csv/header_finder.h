#pragma once

#include <cstddef>
#include <optional>

#include "core/io/csv/sample.h"
#include "core/io/read_options.h"

namespace ballast::io {

// How far down a header is looked for.
inline constexpr size_t kMaxRowsAboveHeader = 50;

// Which rows of a sample stand above the table's body.
struct HeaderGuess {
  // The row that names the columns.
  std::optional<size_t> header;
  // It might as well be a row of the body.
  bool is_doubtful = false;
  // There is none, but the first row of the body might as well be one.
  bool is_ambiguous = false;
  // It has text where the body has numbers or dates.
  bool stands_out = false;
  // The first row of the body.
  size_t body = 0;
};

// The sample has at least one row.
HeaderGuess FindHeader(const Sample& sample, const ReadOptions& options);

}  // namespace ballast::io
