// These functions write predictions to files. The metadata of a table of predictions says how to
// spell them as text, so that the table can be stored and written later without its model.

#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "arrow/io/type_fwd.h"
#include "arrow/type_fwd.h"

#include "base/progress.h"
#include "base/thread_pool.h"
#include "core/io/sink.h"
#include "core/model/model.h"
#include "core/model/predict/predictions.h"

namespace ballast::model {

// Returns that metadata.
std::shared_ptr<const arrow::KeyValueMetadata> OutputMetadata(const Model& model,
                                                              const PredictOptions& options);

// Writes the rows from `begin` up to `end` as one whole file, whose name, format and compression
// `file` gives. Delimited text spells classes as the training text did, and kept columns as the
// input did. LIBSVM text without decision values is what `svm-predict` writes. It is thread-safe.
absl::Status WritePredictions(const arrow::Table& predictions, int64_t begin, int64_t end,
                              io::SinkOptions file, arrow::io::OutputStream& out, ThreadPool& pool,
                              const Progress& progress);

}  // namespace ballast::model
