#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"

#include "core/io/sink.h"
#include "core/io/source.h"

// Short ways to get tables in and out, for tests.
namespace ballast::io {

using SourcePointer = std::shared_ptr<const Source>;
using BatchPointer = std::shared_ptr<arrow::RecordBatch>;

ThreadPool& TestPool();

absl::StatusOr<SourcePointer> OpenBytes(std::string bytes, std::string name = "in.csv",
                                        const ReadOptions& options = {});
absl::StatusOr<SourcePointer> OpenPath(const std::filesystem::path& path);

// Fails unless the batches are valid and follow one another.
absl::StatusOr<BatchPointer> ReadAll(const Source& source, const ScanOptions& options = {});

// "name:type name:type | cell,cell | cell,cell", with "~" for null; or the error.
std::string Show(const arrow::RecordBatch& rows);
std::string Show(const absl::StatusOr<SourcePointer>& source);

// How often each value of a column occurs.
std::map<std::string, int> CountValues(const Source& source, int column);

// The bytes that `fill` makes a sink write.
absl::StatusOr<std::string> WriteBytes(SinkOptions options,
                                       const std::function<absl::Status(Sink&)>& fill,
                                       ThreadPool& pool = TestPool());
// A source's rows as a file of that name.
absl::StatusOr<std::string> Convert(const absl::StatusOr<SourcePointer>& source, std::string name);

// From a JSON array for each column.
BatchPointer MakeBatch(const arrow::FieldVector& fields, const std::vector<std::string>& columns);

}  // namespace ballast::io
