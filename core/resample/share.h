// Several jobs with the same input and options can divide a search among them. Each takes one range
// of every class's bases, finds only their neighbours, and makes only the rows that start from
// them. A new row depends on nothing but its position and its base's neighbours, so the shares
// together hold exactly the rows of the undivided job.

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/resample/generate/sampling_table.h"
#include "core/resample/options.h"
#include "core/resample/summary.h"

namespace ballast::resample {

// Returns whether the job's only search is for the neighbours of bases within their own class. Any
// other search would be repeated in full by every share.
bool CanDivideSearch(const Options& options);

// Returns how many shares, from 1 to `most`, a search is large enough for. `rows` and `added` have
// the real and the new rows of each class.
int WorthwhileShares(std::span<const int64_t> rows, std::span<const int64_t> added, int most);

// What one share does for one class.
struct ClassShare {
  std::vector<int64_t> bases;  // These are parents, in ascending order.
  std::vector<Run> runs;       // These are its new rows, numbered within the class.
};

// Returns the share's part of the growing class with this index, of `classes` that grow. A class
// whose new rows would be cut into too many runs goes to one share whole.
ClassShare ShareOfClass(const ClassSampler& class_sampler, int index, int classes, Share share);

// Replaces the ascending numbers of some of a share's rows with their positions among the new rows
// of the undivided job.
void ToUndividedPositions(std::span<const Run> runs, std::span<int64_t> rows);

}  // namespace ballast::resample
