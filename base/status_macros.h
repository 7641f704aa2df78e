#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

// Returns from the enclosing function if the expression's status is not OK.
#define RETURN_IF_ERROR(...)                                               \
  do {                                                                     \
    if (::absl::Status error_status = (__VA_ARGS__); !error_status.ok()) { \
      return error_status;                                                 \
    }                                                                      \
  } while (false)

// Assigns the value of a StatusOr to `target`, which may be a declaration, or returns its error.
#define ASSIGN_OR_RETURN(target, ...) \
  BALLAST_ASSIGN_OR_RETURN(BALLAST_JOIN(result_on_line_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define BALLAST_ASSIGN_OR_RETURN(result, target, ...)  \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define BALLAST_JOIN(a, b) BALLAST_JOIN_EXPANDED(a, b)
#define BALLAST_JOIN_EXPANDED(a, b) a##b
