#include "core/model/class_order.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

#include "base/status_macros.h"
#include "core/table/numbers.h"

namespace ballast::model {
namespace {

// Two classes are of about the same size if the smaller has at least this share of the rows.
constexpr double kEvenShare = 0.4;

// Labels that say which class they are, although they do not sort that way. The usual pairs, such
// as 0 and 1, no and yes, or false and true, already have the positive class last.
constexpr std::string_view kPositiveNames[] = {"abnormal", "anomaly", "attack", "bad",     "churn",
                                               "churned",  "default", "fail",   "failure", "fraud"};
constexpr std::string_view kNegativeNames[] = {"good", "no", "none", "normal", "ok"};

// Numbers come first, by value, and then text, whatever its letter case.
auto SortKey(const std::string& name) {
  const std::optional<double> number = table::ParseNumber(name);
  return std::tuple(!number, number.value_or(0), absl::AsciiStrToLower(name), name);
}

// The greater of two is the positive class.
auto PositiveKey(const std::string& name) {
  const std::string lower = absl::AsciiStrToLower(name);
  const bool negative = absl::c_linear_search(kNegativeNames, lower) || lower.starts_with("non") ||
                        lower.starts_with("not");
  return std::tuple(absl::c_linear_search(kPositiveNames, lower), !negative, SortKey(name));
}

void Reorder(std::span<const int32_t> order, table::Classes& classes) {
  table::Vocabulary names;
  std::vector<int64_t> counts;
  for (const int32_t c : order) {
    names.Add(classes.names[c]);
    counts.push_back(classes.counts[c]);
  }
  classes.names = std::move(names);
  classes.counts = std::move(counts);
}

}  // namespace

absl::StatusOr<int32_t> ChoosePositive(const table::Classes& classes, std::string_view named) {
  if (classes.size() != 2) {
    return absl::InvalidArgumentError(absl::StrCat(
        "`positive` is for a model of two classes, and this one has ", classes.size()));
  }
  if (!named.empty()) return classes.Find(named);
  const auto [fewer, more] = std::minmax(classes.counts[0], classes.counts[1]);
  if (fewer < kEvenShare * (fewer + more)) return classes.counts[0] == fewer ? 0 : 1;
  return PositiveKey(classes.names[0]) > PositiveKey(classes.names[1]) ? 0 : 1;
}

absl::Status OrderClasses(std::string_view positive, table::Classes& classes) {
  std::vector<int32_t> order(classes.size());
  if (classes.size() == 2 || !positive.empty()) {
    ASSIGN_OR_RETURN(const int32_t first, ChoosePositive(classes, positive));
    order = {first, 1 - first};
  } else {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int32_t c) { return SortKey(classes.names[c]); });
  }
  Reorder(order, classes);
  return absl::OkStatus();
}

void SwapClasses(table::Classes& classes) { Reorder(std::vector{1, 0}, classes); }

void OrderClassesAsLibsvm(table::Classes& classes) {
  if (classes.size() == 2 && classes.names.Match("-1") == 0 && classes.names.Match("1") == 1) {
    SwapClasses(classes);
  }
}

}  // namespace ballast::model
