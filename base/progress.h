#pragma once

#include <functional>
#include <utility>

#include "absl/status/status.h"

namespace ballast {

// How long work tells its caller how far it is, and learns that it should stop.
class Progress {
 public:
  // Takes the fraction done, from 0 to 1, from any thread. An error stops the work, which returns
  // it.
  using Callback = std::function<absl::Status(double)>;

  // Reports to no one and never stops the work.
  Progress() = default;
  explicit Progress(Callback callback) : callback_(std::move(callback)) {}

  absl::Status Report(double fraction) const {
    return callback_ ? callback_(begin_ + fraction * (end_ - begin_)) : absl::OkStatus();
  }

  // The progress of a step that makes up the fractions from `begin` to `end` of this work.
  Progress Part(double begin, double end) const {
    Progress part = *this;
    part.begin_ = begin_ + begin * (end_ - begin_);
    part.end_ = begin_ + end * (end_ - begin_);
    return part;
  }

 private:
  Callback callback_;
  double begin_ = 0;
  double end_ = 1;
};

}  // namespace ballast
