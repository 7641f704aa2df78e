#include "core/runtime/runtime.h"

namespace ballast {

std::string_view PhaseName(Phase phase) {
  switch (phase) {
    case Phase::kQueue:
      return "queue";
    case Phase::kRead:
      return "read";
    case Phase::kSearch:
      return "search";
    case Phase::kSolve:
      return "solve";
    case Phase::kPredict:
      return "predict";
    case Phase::kWrite:
      return "write";
  }
  return "unknown";
}

}  // namespace ballast
