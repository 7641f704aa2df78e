#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace ballast::cli {

// The words of a command line as LIBSVM's programs take them: options, then files. An option's
// value may itself start with '-'. Errors are InvalidArgument, and point to the tool's help.
class LibsvmArguments {
 public:
  LibsvmArguments(std::string tool, std::vector<std::string> words)
      : tool_(std::move(tool)), words_(std::move(words)) {}

  bool HasOption() const;
  // Takes the next word, which is an option.
  const std::string& Option();

  // Each takes the next word as a value of the last option.
  absl::StatusOr<std::string> Text();
  absl::StatusOr<double> Number();
  absl::StatusOr<int32_t> Whole(int32_t least, int32_t most);

  // Takes the rest, which must number from `least` to `most`. `what` names them.
  absl::StatusOr<std::vector<std::string>> Files(size_t least, size_t most, std::string_view what);

  absl::Status UnknownOption() const;
  absl::Status UsageError(std::string_view problem) const;

 private:
  std::string tool_;
  std::vector<std::string> words_;
  size_t next_ = 0;
  std::string option_;
};

}  // namespace ballast::cli
