#pragma once

#include <optional>
#include <string_view>

#include "absl/status/statusor.h"

#include "core/io/csv/layout.h"
#include "core/io/format.h"

// Weka's ARFF, and KEEL's .dat, which adds ranges, @inputs and @outputs to it.
namespace ballast::io {

// Which of the two a file that starts so is, if either.
std::optional<Format> FormatOfDeclarations(std::string_view start);

// What follows the @data line; empty if there is none.
std::string_view AfterDeclarations(std::string_view head);

absl::StatusOr<Layout> ParseDeclarations(Format format, std::string_view head);

// The syntax in which both are written.
inline constexpr Syntax kWekaSyntax = {.quote = '\'', .backslashes = true, .weka = true};

// A line of either format without its comment and the padding before that.
std::string_view WithoutComment(std::string_view line);

}  // namespace ballast::io
