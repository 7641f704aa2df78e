// A Delta log or a deletion vector is refused with a reason, or else it gives valid rows, which are
// the same however they are asked for.

// It declares a type of Roaring's, and so comes before that library.
// clang-format off
#include "core/io/delta/deletion_vector.h"
// clang-format on

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "arrow/array/array_primitive.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/json/from_string.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"
#include "arrow/util/key_value_metadata.h"
#include "parquet/arrow/writer.h"
#include "roaring/roaring64.h"
#include "zlib.h"

#include "base/status_macros.h"
#include "base/table_logs.h"
#include "core/io/arrow_status.h"
#include "core/io/delta/live_parts.h"
#include "core/io/source.h"
#include "tests/fuzz/fuzzer.h"

namespace ballast::io::delta {
namespace {

using TablePointer = std::shared_ptr<arrow::Table>;

// The positions of a vector's data file span several of Roaring's containers.
constexpr int64_t kVectorRows = 200'000;
constexpr size_t kMagicBytes = 4;

// The bytes of both data files, a.parquet and b.parquet. Their four rows are in two row groups.
const std::string& DataBytes() {
  static const std::string bytes = [] {
    int id = 0;
    const auto field = [&](const char* name, std::shared_ptr<arrow::DataType> type) {
      return arrow::field(name, std::move(type), /*nullable=*/true,
                          arrow::key_value_metadata({"PARQUET:field_id"}, {absl::StrCat(++id)}));
    };
    const auto type = arrow::struct_(
        {field("n", arrow::int32()), field("x", arrow::float64()), field("s", arrow::utf8()),
         field("t", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC")),
         field("l", arrow::list(arrow::int64())),
         field("m", arrow::map(arrow::utf8(), arrow::int32())),
         field("r", arrow::struct_({field("a", arrow::int16()), field("b", arrow::utf8())}))});
    const auto rows = *arrow::json::ArrayFromJSONString(type, R"([
        [1, 0.5, "one", 0, [1, 2], [["k", 1]], [1, "u"]],
        [2, 2.0, "", 1, [], [], [null, null]],
        [null, null, null, null, null, null, null],
        [70000, -1e30, "four", 86400000000, [null], [["k", null], ["j", 2]], [3, "v"]]])");
    const auto table =
        *arrow::Table::FromRecordBatches({*arrow::RecordBatch::FromStructArray(rows)});
    const auto out = *arrow::io::BufferOutputStream::Create();
    Require(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), out, 2).ok(),
            "the data file can be written");
    return (*out->Finish())->ToString();
  }();
  return bytes;
}

absl::StatusOr<Part> LocateData(const std::string& path) {
  if (path != "a.parquet" && path != "b.parquet") return absl::NotFoundError("no such file");
  return Part::Bytes(DataBytes(), "t/" + path);
}

Part LogFile(int64_t version, std::string_view kind, std::string bytes) {
  const std::string name =
      absl::StrCat("t/", kDeltaLog, "/", absl::Dec(version, absl::kZeroPad20), kind);
  Part part = Part::Bytes(std::move(bytes), name);
  part.folder = kDeltaLog;
  return part;
}

// A log may also name a file that is not there.
void RequireVerdict(const absl::Status& status) {
  Require(IsVerdict(status) || absl::IsNotFound(status), "a refusal blames the input", status);
}

// A cell that does not fit its column's type is found only when it is decoded.
absl::StatusOr<TablePointer> DecodeRows(const Source& source, const ScanOptions& options = {}) {
  arrow::RecordBatchVector batches;
  RETURN_IF_ERROR(source.Scan(options, [&](const Batch& batch) {
    const absl::Status valid = FromArrow(batch.data->ValidateFull());
    Require(valid.ok(), "the rows are valid", valid);
    batches.push_back(batch.data);
    return absl::OkStatus();
  }));
  TablePointer table = *arrow::Table::FromRecordBatches(batches);
  Require(table->num_rows() == source.rows(), "the rows are as many as were counted");
  return table;
}

void CheckLog(const std::vector<Part>& log) {
  static ThreadPool pool(1);
  const absl::StatusOr<LiveParts> live = FindLiveParts(log, LocateData);
  RequireVerdict(live.status());
  if (!live.ok()) return;
  Require(live->bytes >= 0, "the size of the table is not negative");
  const auto source = Source::Open(live->parts, {}, pool);
  RequireVerdict(source.status());
  if (!source.ok() || (*source)->rows() == 0) return;
  const absl::StatusOr<TablePointer> rows = DecodeRows(**source);
  RequireVerdict(rows.status());
  if (!rows.ok()) return;
  const int last = (*rows)->num_columns() - 1;
  const absl::StatusOr<TablePointer> alone = DecodeRows(**source, {.columns = std::vector{last}});
  Require(alone.ok() && (*alone)->column(0)->Equals((*rows)->column(last),
                                                    arrow::EqualOptions().nans_equal(true)),
          "a column reads the same alone", alone.status());
}

// Form feeds separate the commits. The size of the data files depends on Arrow's version, so the
// word SIZE stands for it. The first commit is also read as a checkpoint in JSON.
void CheckCommits(const std::string& bytes) {
  const std::string text = absl::StrReplaceAll(bytes, {{"SIZE", absl::StrCat(DataBytes().size())}});
  const std::vector<std::string> commits = absl::StrSplit(text, '\f');
  std::vector<Part> log;
  log.reserve(commits.size());
  for (const std::string& commit : commits) log.push_back(LogFile(log.size(), ".json", commit));
  CheckLog(log);
  log.front() = LogFile(0, ".checkpoint.id.json", commits.front());
  CheckLog(log);
}

std::string Word(uint32_t word) {
  return {static_cast<char>(word >> 24), static_cast<char>(word >> 16),
          static_cast<char>(word >> 8), static_cast<char>(word)};
}

void CheckPositions(const DeletionVector& vector, const roaring64_bitmap_t& deleted) {
  const auto array = vector.LiveMask(0, kVectorRows);
  Require(array.ok(), "the mask can be made", array.status());
  const auto& mask = static_cast<const arrow::BooleanArray&>(**array);
  const int64_t live = vector.LiveBefore(kVectorRows);
  Require(mask.true_count() == live, "the mask keeps the live rows");
  if (live == 0) return;
  for (const int64_t row : {int64_t{0}, live / 3, live - 1}) {
    const int64_t position = vector.PositionOf(row);
    Require(!roaring64_bitmap_contains(&deleted, position) && vector.LiveBefore(position) == row,
            "a live row is found by its number");
    const int64_t count = kVectorRows - position;
    Require((*vector.LiveMask(position, count))->Equals(mask.Slice(position)),
            "a mask can start at any row");
  }
}

// The input is read as a file of vectors. It is also read as one vector, with the size, the
// checksum and the cardinality that vouch for it, or no mutation would get past those.
void CheckVector(const std::string& bytes) {
  const int64_t size = std::ssize(bytes);
  const std::string_view body = std::string_view(bytes).substr(std::min(kMagicBytes, bytes.size()));
  const std::unique_ptr<roaring64_bitmap_t, void (*)(roaring64_bitmap_t*)> deleted(
      roaring64_bitmap_portable_deserialize_safe(body.data(), body.size()), roaring64_bitmap_free);
  const char* reason = nullptr;
  const bool is_valid = deleted && roaring64_bitmap_internal_validate(deleted.get(), &reason);
  DeletionVectorDescriptor descriptor = {.storage_type = "p", .offset = 1, .bytes = size};
  if (is_valid) descriptor.cardinality = roaring64_bitmap_get_cardinality(deleted.get());

  const uint32_t checksum = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), size);
  for (const std::string& file : {bytes, absl::StrCat("\x01", Word(size), bytes, Word(checksum))}) {
    const absl::StatusOr<Input> input = Input::Open(Part::Bytes(file, "vector.bin"));
    RequireVerdict(input.status());
    if (!input.ok()) continue;
    const auto vector = DeletionVector::Read(descriptor, &*input, kVectorRows);
    RequireVerdict(vector.status());
    Require(is_valid || !vector.ok(), "only a valid bitmap is taken");
    if (vector.ok()) CheckPositions(*vector, *deleted);
  }
}

void Check(const std::string& bytes) {
  if (FuzzTarget() == "delta_log") return CheckCommits(bytes);
  if (FuzzTarget() == "deletion_vector") return CheckVector(bytes);
  Require(FuzzTarget() == "delta_checkpoint", "BALLAST_FUZZ_TARGET names a file of a Delta table");
  CheckLog({LogFile(0, ".checkpoint.parquet", bytes)});
}

}  // namespace
}  // namespace ballast::io::delta

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ballast::io::delta::Check(std::string(reinterpret_cast<const char*>(data), size));
  return 0;
}
