// A job that was stored in format 1 of the state folder left its input's encoding to a guess, and
// its record does not always say what was guessed. The migration marks such a job, so that it alone
// is still read by the rule of that format.

#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#include "base/progress.h"
#include "base/thread_pool.h"
#include "core/io/files/part.h"
#include "core/io/source.h"

namespace ballast::server {

// The Input.encoding_name of such a job. It is no name that iconv knows.
inline constexpr std::string_view kFormat1Encoding = "as in state folder 1";

// As io::Source::Open. Text is UTF-16 if its first two characters have a zero half, or else UTF-8
// if it can be, or else Windows-1252. New rows of a table of R's get no row names, as in format 1.
absl::StatusOr<std::shared_ptr<const io::Source>> OpenWithFormat1Encoding(
    const std::vector<io::Part>& parts, io::ReadOptions options, ThreadPool& pool,
    const Progress& progress);

}  // namespace ballast::server
