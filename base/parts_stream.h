// The parts of a folder as one stream of bytes, in which they are downloaded. ReadRowsRequest.File
// in job.proto defines it.

#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"

#include "base/parts_folder.h"

namespace ballast {

// Turns parts into the stream.
class PartsEncoder final : public PartsWriter {
 public:
  explicit PartsEncoder(std::function<absl::Status(std::string_view)> send)
      : send_(std::move(send)) {}

  absl::Status StartPart(const std::string& path) override;
  absl::Status Append(std::string_view bytes) override;
  absl::Status Commit() override { return absl::OkStatus(); }

 private:
  absl::Status SendRecord(char kind, std::string_view contents);

  const std::function<absl::Status(std::string_view)> send_;
};

// Turns the stream back into parts. Not thread-safe.
class PartsDecoder {
 public:
  // `parts` must outlive the decoder.
  explicit PartsDecoder(PartsWriter& parts) : parts_(parts) {}

  // Takes the stream's next bytes, cut anywhere. Returns DataLoss if they are not such a stream.
  absl::Status Append(std::string_view bytes);
  // Commits the parts, unless the stream has ended within a record.
  absl::Status Finish();

 private:
  PartsWriter& parts_;
  std::string pending_;  // The start of a record.
  bool has_part_ = false;
};

}  // namespace ballast
