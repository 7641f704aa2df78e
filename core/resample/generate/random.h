#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/resample/generate/philox.h"

namespace ballast::resample {

// What a draw is for. Draws for different purposes are independent.
enum class Purpose : uint32_t {
  kRow,
  kRemainder,
  kNoise,
  kCentre,
  kSparsity,
  kTie,
  kKeep,
  kMedian
};

// The 128 random bits at one address.
class Draw {
 public:
  explicit Draw(const PhiloxBlock& bits) : bits_(bits) {}

  // Fraction and Below are independent of each other.

  // Returns a uniform number that is symmetric about one half, and at least 2^-33 away from 0, one
  // half and 1.
  double Fraction() const { return (bits_[0] + 0.5) * 0x1p-32; }
  // Returns a uniform integer that is at least 0 and below `bound`.
  int64_t Below(int64_t bound) const {
    const uint64_t wide = (uint64_t{bits_[2]} << 32) | bits_[3];
    return (static_cast<__uint128_t>(wide) * bound) >> 64;
  }
  double StandardNormal() const;

 private:
  PhiloxBlock bits_;
};

// Gives random numbers without any state. Each is a function of the seed, a name and its address. A
// class's numbers are named by its label, so they do not depend on which other classes the table
// has.
class Random {
 public:
  Random(uint64_t seed, std::string_view name);

  // `index` is below 2^56.
  Draw At(Purpose purpose, int64_t index, uint32_t part = 0) const {
    const uint32_t high = (static_cast<uint32_t>(purpose) << 24) | (index >> 32);
    return Draw(Philox({static_cast<uint32_t>(index), high, part, stream_}, seed_));
  }

  // Returns `count` of the `items`, each at most once, in their order.
  std::vector<int64_t> Sample(const std::vector<int64_t>& items, int64_t count, Purpose purpose,
                              uint32_t part) const;

 private:
  uint64_t seed_;
  uint32_t stream_;
};

}  // namespace ballast::resample
