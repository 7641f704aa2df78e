#pragma once

#include <string_view>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

#include "base/status_macros.h"

namespace ballast {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Matches a Status or a StatusOr with that code and a message that contains `text`.
MATCHER_P2(IsError, code, text, "") {
  const absl::Status status = StatusOf(arg);
  *result_listener << status;
  return status.code() == code && status.message().find(text) != std::string_view::npos;
}

}  // namespace ballast

#define ASSERT_OK(...) ASSERT_EQ(::ballast::StatusOf(__VA_ARGS__), ::absl::OkStatus())
#define EXPECT_OK(...) EXPECT_EQ(::ballast::StatusOf(__VA_ARGS__), ::absl::OkStatus())

// Assigns the value of a StatusOr to `target`, which may be a declaration, or fails the test.
#define ASSERT_OK_AND_ASSIGN(target, ...) \
  BALLAST_ASSERT_OK_AND_ASSIGN(BALLAST_JOIN(result_on_line_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define BALLAST_ASSERT_OK_AND_ASSIGN(result, target, ...) \
  auto result = (__VA_ARGS__);                            \
  ASSERT_TRUE(result.ok()) << result.status();            \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
