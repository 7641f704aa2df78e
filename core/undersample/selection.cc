#include "core/undersample/selection.h"

#include <algorithm>

#include "arrow/record_batch.h"

#include "base/status_macros.h"

namespace ballast::undersample {

absl::StatusOr<Buffer<int32_t>> ClassesOfLabels(const table::Classes& classes,
                                                const io::Batch& labels) {
  ASSIGN_OR_RETURN(const table::Cells cells, table::Cells::Of(labels.data->column(0)));
  Buffer<int32_t> codes(cells.codes.size());
  classes.names.Encode(cells, codes.data());
  if (std::ranges::count(codes, table::kUnseen) == 0) return codes;
  return absl::FailedPreconditionError(
      "the input changed while it was being read; run the job again once it is complete");
}

}  // namespace ballast::undersample
