#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace ballast::model {

// Reads one of LIBSVM's small text files by line and word. Blank lines are skipped, and errors are
// InvalidArgument and name the line. The text must outlive it.
class Lines {
 public:
  // `noun` is what errors call the file, such as "the model file".
  Lines(std::string_view text, std::string_view noun) : rest_(text), noun_(noun) {}

  // Returns whether another line follows.
  bool HasNext() const;
  // Moves to the next line. It reports a truncated file if there is none, or if the file ends
  // within it.
  absl::Status Next();

  // Returns the next word of this line, or an empty string at its end.
  std::string_view Word();
  // Fails unless the line has no more words.
  absl::Status End();

  // Each of these parses one of this line's words, or a part of one.
  absl::StatusOr<double> Finite(std::string_view word) const;
  absl::StatusOr<int64_t> Whole(std::string_view word, int64_t least, int64_t most) const;

  absl::Status Damaged(std::string_view how) const;

 private:
  std::string_view rest_;
  std::string_view noun_;
  std::string_view line_;
  int64_t number_ = 0;
};

}  // namespace ballast::model
