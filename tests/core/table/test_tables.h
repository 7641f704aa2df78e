// Small tables for tests. A mistake in one aborts the test program.

#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "arrow/type_fwd.h"

#include "base/thread_pool.h"
#include "core/io/source.h"
#include "core/table/rows.h"
#include "kernels/matrix.h"

namespace ballast::table {

struct TestColumn {
  std::string name;
  std::shared_ptr<arrow::DataType> type;
  std::string json;  // Such as "[1, null, 3]".
};

using Grid = std::vector<std::vector<double>>;

ThreadPool& TestPool();

std::shared_ptr<arrow::Array> ArrayOf(const std::shared_ptr<arrow::DataType>& type,
                                      const std::string& json);

// Cut into blocks of `block_rows`.
Rows RowsOf(const std::vector<TestColumn>& columns, int64_t block_rows = 2);

// A JSON array of `count` cells.
std::string JsonOf(int count, const std::function<std::string(int)>& cell);

// The name's extension tells the format.
std::shared_ptr<const io::Source> SourceOf(const std::string& name, const std::string& bytes);
std::shared_ptr<const io::Source> SourceOf(const std::vector<TestColumn>& columns);
std::shared_ptr<const io::Source> SourceAt(const std::filesystem::path& path);

Grid GridOf(const kernels::MatrixView& matrix);

}  // namespace ballast::table
