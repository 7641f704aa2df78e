// Finding the header of a table that a model will score. The model knows the names and the kinds of
// its columns, which is better evidence than a few new rows.

#pragma once

#include <string_view>

#include "core/io/csv/header_finder.h"
#include "core/io/csv/sample.h"
#include "core/io/read_options.h"

namespace ballast::io {

// Like TakeSample, but prefers a delimiter that gives the columns of `options.expected`.
Sample TakeExpectedSample(std::string_view text, bool cr_ends_line, const ReadOptions& options);

// Like FindHeader, for a table with the columns of `options.expected`. The result is never
// doubtful, only ambiguous, since a wrong guess would shift every prediction.
HeaderGuess FindExpectedHeader(const Sample& sample, const ReadOptions& options);

}  // namespace ballast::io
