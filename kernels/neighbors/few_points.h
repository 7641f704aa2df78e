// The nearest of a few points, found on the host. With so few references, copying the queries to a
// device would take longer than the search. Distances and ties are as search.h defines them.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/neighbors/search.h"

namespace ballast::kernels {

// Thread-safe.
class FewPoints {
 public:
  static constexpr int kLanes = 8;  // So many references are measured side by side.

  // Returns whether there are any, they are dense, and they are few enough for this to be faster.
  static bool Suits(const Points& references);

  // The references must suit, and their codes must outlive this.
  FewPoints(const Points& references, double code_penalty);

  struct Nearest {
    int32_t position;  // Among the references. A tie goes to the earlier one.
    double distance;   // These two are squared.
    double runner_up;  // To the next nearest reference, or infinite.
  };

  // Writes what it finds for each of the `chosen` queries. Row numbers play no part.
  void FindNearest(const Points& queries, std::span<const int32_t> chosen,
                   std::span<Nearest> found) const;

  struct Layout {
    int64_t size = 0;
    std::vector<double> values;  // For each kLanes references and each column, a value of each.
    const int32_t* codes = nullptr;
    double code_penalty = 0;
  };

 private:
  Layout layout_;
};

}  // namespace ballast::kernels
