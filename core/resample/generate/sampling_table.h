// The sampling table says where each new row comes from. A parent is a real row that new rows are
// made from. Each new row lies a step of the way from one parent, its base, to one of the base's
// neighbours.

#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "base/buffer.h"
#include "core/resample/generate/random.h"

namespace ballast::resample {

// The neighbours of each parent that is a base, nearest first.
class NeighborLists {
 public:
  NeighborLists() = default;
  // Each list starts empty, with room for `k`.
  NeighborLists(int64_t parents, int k) : k_(k), sizes_(parents), neighbors_(parents * k) {}

  // Different parents' lists may grow on different threads.
  void Append(int64_t parent, int32_t neighbor) {
    neighbors_[parent * k_ + sizes_[parent]++] = neighbor;
  }
  std::span<const int32_t> Of(int64_t parent) const {
    return {neighbors_.data() + parent * k_, sizes_[parent]};
  }

  int k() const { return k_; }
  int64_t bytes() const { return sizes_.size() * (sizeof(uint16_t) + k_ * sizeof(int32_t)); }

 private:
  int k_ = 0;
  std::vector<uint16_t> sizes_;
  Buffer<int32_t> neighbors_;
};

// Bases that a method treats alike.
struct Stratum {
  std::vector<int64_t> bases;  // Parents, ascending.
  double weight = 1;           // Of the whole stratum, against the others of its class.
  bool outward = false;        // Steps lead away from the neighbour.
};

// Chooses the base of each new row of one class.
class ClassSampler {
 public:
  // Shares `rows` among the strata by weight, and within each evenly: whole passes over its bases,
  // then a sample of them. Some stratum must have both bases and weight.
  ClassSampler(Random random, std::vector<Stratum> strata, int64_t rows);

  int64_t rows() const { return ends_.back(); }
  const Random& random() const { return random_; }
  // Returns, in ascending order, the parents that are the base of some row.
  std::vector<int64_t> UsedBases() const;

  // Calls `visit` with the bases of each stratum and the number of its rows, which are consecutive.
  void ForEachStratum(const std::function<void(std::span<const int64_t>, int64_t)>& visit) const;
  // Calls `visit` for each pass over some bases, in order. It is given the pass's first row, and
  // the base of each of its rows, which ascend.
  void ForEachPass(const std::function<void(int64_t, std::span<const int64_t>)>& visit) const;

  struct Start {
    int64_t base = 0;
    bool outward = false;
  };
  Start StartOf(int64_t row) const;

  // Adds Gaussian noise of this deviation to a column of the feature matrix.
  void SetNoise(int64_t feature, double deviation) { noise_[feature] = deviation; }
  double Noise(int64_t row, int64_t feature) const;

 private:
  struct Share {
    Stratum stratum;
    std::vector<int64_t> remainder;  // The bases of its last rows.
  };

  Random random_;
  std::vector<Share> shares_;
  std::vector<int64_t> ends_;  // The rows up to and including each share.
  absl::flat_hash_map<int64_t, double> noise_;
};

// The origins of some new rows, as parallel arrays. A copy has its base for a neighbour, and a step
// of 0.
struct Origins {
  int64_t size() const { return bases.size(); }
  double Noise(int64_t i, int64_t feature) const {
    if (!fixed_noise.empty()) return fixed_noise[i];
    if (noise_scales.empty()) return class_samplers[i]->Noise(ordinals[i], feature);
    return HasNoise(i) ? noise_scales[i] * class_samplers[i]->Noise(ordinals[i], feature) : 0;
  }

  // These two are for a sampling table with SafeDistances. A row has either noise or a step.
  bool HasNoise(int64_t i) const { return neighbors[i] == bases[i]; }
  // Returns the origins by which the label's column moves.
  Origins OfLabel() const;

  Buffer<int32_t> bases;
  Buffer<int32_t> neighbors;
  Buffer<double> steps;
  std::vector<const ClassSampler*> class_samplers;
  Buffer<int64_t> ordinals;  // The row's number within its class.

  // These three are empty unless the sampling table has SafeDistances.
  std::vector<double> noise_scales;
  std::vector<double> label_steps;
  std::vector<double> label_noise;
  std::vector<double> fixed_noise;  // If this is not empty, it is each row's noise in any column.
};

// What SMOGN knows of each base. A new row steps toward a neighbour only if that is safely near,
// and is otherwise its base with noise.
struct SafeDistances {
  // The label's noise is that of this column, which no matrix of features has.
  static constexpr int64_t kLabelFeature = std::numeric_limits<int32_t>::max();

  int64_t bytes() const {
    return (noise_scales.size() + labels.size() + category_shares.size()) * sizeof(double) +
           safe_neighbors.size() * sizeof(uint16_t);
  }

  // These three have an entry for each parent.
  std::vector<uint16_t> safe_neighbors;  // This many of its first neighbours are safe.
  std::vector<double> noise_scales;      // In standard deviations.
  std::vector<double> labels;
  // This is parents x k. It has the share that categories have of the squared distance to each
  // neighbour, or NaN if that distance is 0.
  std::vector<double> category_shares;
  // For each ClassSampler, this has the lowest and the highest label. Noise stays between them.
  std::vector<std::pair<double, double>> ranges;
};

struct SamplingTable {
  int64_t rows() const;
  // Returns the origins of these new rows, which must ascend. New rows are numbered from 0, class
  // after class.
  Origins Trace(std::span<const int64_t> rows) const;

  std::vector<ClassSampler> class_samplers;
  NeighborLists neighbors;
  std::optional<SafeDistances> safe;
  // These two have an entry for each parent.
  Buffer<int64_t> source_rows;  // What the lineage calls it.
  Buffer<int32_t> classes;      // Only equality matters.
};

// Splits `total` in proportion to the weights, each part being its exact share rounded up or down.
std::vector<int64_t> Apportion(int64_t total, std::span<const double> weights);

}  // namespace ballast::resample
