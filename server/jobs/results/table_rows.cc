#include "server/jobs/results/table_rows.h"

#include <string_view>
#include <utility>

#include "arrow/buffer.h"
#include "arrow/io/file.h"
#include "arrow/io/interfaces.h"
#include "arrow/ipc/reader.h"
#include "arrow/ipc/writer.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"

#include "base/status_macros.h"
#include "core/io/arrow_status.h"
#include "core/model/predict/prediction_file.h"

namespace ballast::server {
namespace {

class StoredStream final : public arrow::io::OutputStream {
 public:
  explicit StoredStream(StoredFile& file) : file_(file) {}

  using arrow::io::OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override {
    return io::ToArrow(file_.Append(std::string_view(static_cast<const char*>(data), size)));
  }
  arrow::Result<int64_t> Tell() const override { return file_.size(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  StoredFile& file_;
};

}  // namespace

ResultRows RowsOf(const std::shared_ptr<arrow::Table>& table, ThreadPool& pool) {
  const auto write = [table, &pool](int64_t begin, int64_t end, io::SinkOptions file,
                                    arrow::io::OutputStream& out, const Progress& progress) {
    return model::WritePredictions(*table, begin, end, std::move(file), out, pool, progress);
  };
  return {.rows = table->num_rows(), .write = write, .table = table};
}

absl::StatusOr<std::shared_ptr<const StoredFile>> StoreTable(const arrow::Table& table,
                                                             StateFolder& folder,
                                                             const std::string& caller) {
  ASSIGN_OR_RETURN(std::shared_ptr<StoredFile> file, folder.NewFile(caller));
  StoredStream stream(*file);
  ASSIGN_OR_RETURN(const auto writer,
                   io::FromArrow(arrow::ipc::MakeStreamWriter(&stream, table.schema())));
  RETURN_IF_ERROR(io::FromArrow(writer->WriteTable(table)));
  RETURN_IF_ERROR(io::FromArrow(writer->Close()));
  file->Close();
  return file;
}

absl::StatusOr<std::shared_ptr<arrow::Table>> MapTable(const StoredFile& file) {
  ASSIGN_OR_RETURN(const auto map, io::FromArrow(arrow::io::MemoryMappedFile::Open(
                                       file.path(), arrow::io::FileMode::READ)));
  ASSIGN_OR_RETURN(const auto reader,
                   io::FromArrow(arrow::ipc::RecordBatchStreamReader::Open(map)));
  ASSIGN_OR_RETURN(std::shared_ptr<arrow::Table> table, io::FromArrow(reader->ToTable()));
  // A file that was damaged before it had a checksum must not lead a reader outside its buffers.
  RETURN_IF_ERROR(io::Within("the stored rows are damaged", io::FromArrow(table->ValidateFull())));
  return table;
}

}  // namespace ballast::server
