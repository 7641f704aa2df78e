// The data files are decoded by Parquet readers, one for each schema that the files have. This
// reader drops the deleted rows from their batches, and gives the rest the table's columns.

#include "core/io/delta/delta_reader.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/util.h"
#include "arrow/compute/api_vector.h"
#include "arrow/datum.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"

#include "base/status_macros.h"
#include "base/text.h"
#include "core/io/arrow_pointers.h"
#include "core/io/arrow_status.h"
#include "core/io/columnar/plain_types.h"
#include "core/io/columns/column_tags.h"
#include "core/io/delta/column_mapping.h"
#include "core/io/delta/deletion_vector.h"
#include "core/io/delta/log_paths.h"
#include "core/io/delta/partition_values.h"
#include "core/io/delta/snapshot.h"
#include "core/io/parquet/parquet_reader.h"

namespace ballast::io::delta {
namespace {

// Opens the parts of a table by their paths in its log. Thread-safe.
class PartIndex {
 public:
  PartIndex(std::span<const Part> parts, std::optional<int64_t> memory_limit)
      : table_(TableName(parts)), memory_limit_(memory_limit) {
    for (const Part& part : parts) parts_.emplace(PathOf(part), &part);
  }

  absl::StatusOr<Input> Open(const std::string& path) const {
    const auto found = parts_.find(path);
    if (found != parts_.end()) {
      Part part = *found->second;
      part.folder.clear();  // The log has the partition values, and folders add no columns.
      return Input::Open(std::move(part), memory_limit_);
    }
    const std::string named = absl::StrCat(table_, ": the Delta log names ", Printable(path));
    if (IsAbsolute(path) || path.starts_with("../")) {
      return absl::InvalidArgumentError(
          absl::StrCat(named,
                       ", but an upload holds only the files within the table's folder; "
                       "name the table by a URI that the daemon may open"));
    }
    return absl::NotFoundError(absl::StrCat(named, ", which is missing; restore that file"));
  }

 private:
  const std::string table_;
  const std::optional<int64_t> memory_limit_;
  absl::flat_hash_map<std::string, const Part*> parts_;
};

// The data files that have one schema.
struct FileGroup {
  std::shared_ptr<arrow::Schema> schema;
  std::vector<ColumnMapping> columns;
  std::vector<Input> inputs;  // Until the reader takes them.
  std::unique_ptr<Reader> reader;
};

struct DataFile {
  std::optional<Input> input;  // Until its group takes it.
  FileGroup* group = nullptr;
  int part = 0;        // In the group's reader.
  int64_t rows = 0;    // With the deleted ones.
  int64_t values = 0;  // As in TableInfo, but for those rows.
  DeletionVector deleted;
};

class DeltaReader final : public Reader {
 public:
  DeltaReader(Input table, ThreadPool& pool) : Reader({std::move(table)}, pool) {
    info_.format = Format::kParquet;
    info_.part_rows = {0};
  }

  absl::Status Survey(const Snapshot& snapshot, const PartIndex& parts, const Progress& progress) {
    RETURN_IF_ERROR(Within(inputs_.front().name(), ReadPartitionValues(snapshot)));
    files_.resize(snapshot.files.size());
    RETURN_IF_ERROR(pool_.ForEach(files_.size(), [&](int64_t i) -> absl::Status {
      RETURN_IF_ERROR(progress.Report(1.0 * i / files_.size()));
      return SurveyFile(snapshot, snapshot.files[i], parts, files_[i]);
    }));
    for (size_t i = 0; i < files_.size(); ++i) AddInput(snapshot.files[i], files_[i]);
    for (FileGroup& group : groups_) {
      ASSIGN_OR_RETURN(group.reader,
                       OpenParquetReader(std::move(group.inputs), pool_, progress.Part(1, 1)));
    }
    SettleColumns(snapshot.columns);
    return absl::OkStatus();
  }

  absl::Status Schedule(const PartScan& scan, Pipeline& pipeline) const override {
    const DataFile& file = files_[scan.part - 1];
    scan.inner = std::make_shared<PartScan>(
        PartScan{.part = file.part,
                 .begin_row = file.deleted.PositionOf(scan.begin_row),
                 .end_row = file.deleted.PositionOf(scan.end_row - 1) + 1});
    for (const int column : scan.columns) {
      if (const std::optional<int> position = file.group->columns[column].position) {
        scan.inner->columns.push_back(*position);
      }
    }
    scan.inner->deliver = [this, &scan,
                           &file](absl::StatusOr<Batch> stored) -> absl::StatusOr<Pipeline::Step> {
      if (!stored.ok()) return scan.deliver(stored.status());
      const int64_t first = file.deleted.LiveBefore(stored->first_row);
      const int64_t end = file.deleted.LiveBefore(stored->first_row + stored->data->num_rows());
      if (first == end) return Pipeline::Step();
      return scan.deliver(LiveRows(scan, *stored, first, end - first));
    };
    return file.group->reader->Schedule(*scan.inner, pipeline);
  }

 private:
  absl::Status ReadPartitionValues(const Snapshot& snapshot) {
    partition_values_.resize(snapshot.columns.size());
    for (size_t i = 0; i < snapshot.columns.size(); ++i) {
      if (!snapshot.columns[i].is_partition) continue;
      ASSIGN_OR_RETURN(partition_values_[i], PartitionValues(snapshot.columns[i], snapshot.files));
    }
    return absl::OkStatus();
  }

  // Thread-safe, for different files.
  absl::Status SurveyFile(const Snapshot& snapshot, const LiveFile& live, const PartIndex& parts,
                          DataFile& file) {
    ASSIGN_OR_RETURN(file.input, parts.Open(live.path));
    const std::string& name = file.input->name();
    if (file.input->bytes() != live.bytes || file.input->compression() != Compression::kNone) {
      return absl::InvalidArgumentError(
          absl::StrCat(name, " is not the Parquet file of ", live.bytes,
                       " bytes that the Delta log lists; restore that file"));
    }
    ASSIGN_OR_RETURN(const auto alone, OpenParquetReader({*file.input}, pool_, {}));
    file.rows = alone->info().part_rows.front();
    file.values = alone->info().values;
    const absl::StatusOr<FileGroup*> group =
        GroupOf(*alone->info().stored_schema, snapshot.columns);
    RETURN_IF_ERROR(Within(name, group.status()));
    file.group = *group;
    if (!live.deletion_vector) return absl::OkStatus();
    absl::StatusOr<DeletionVector> deleted = ReadDeleted(*live.deletion_vector, parts, file.rows);
    RETURN_IF_ERROR(Within(name, deleted.status()));
    file.deleted = *std::move(deleted);
    return absl::OkStatus();
  }

  static absl::StatusOr<DeletionVector> ReadDeleted(const DeletionVectorDescriptor& descriptor,
                                                    const PartIndex& parts, int64_t rows) {
    ASSIGN_OR_RETURN(const std::optional<std::string> path, descriptor.Path());
    if (!path) return DeletionVector::Read(descriptor, nullptr, rows);
    ASSIGN_OR_RETURN(const Input file, parts.Open(*path));
    return DeletionVector::Read(descriptor, &file, rows);
  }

  // Thread-safe. The metadata of the fields counts, because it has their ids.
  absl::StatusOr<FileGroup*> GroupOf(const arrow::Schema& stored, std::span<const Column> columns) {
    const std::shared_ptr<arrow::Schema> schema = stored.RemoveMetadata();
    const std::lock_guard lock(mutex_);
    for (FileGroup& group : groups_) {
      if (group.schema->Equals(*schema, /*check_metadata=*/true)) return &group;
    }
    ASSIGN_OR_RETURN(std::vector<ColumnMapping> mappings, MapColumns(columns, schema->fields()));
    return &groups_.emplace_back(FileGroup{.schema = schema, .columns = std::move(mappings)});
  }

  void AddInput(const LiveFile& live, DataFile& file) {
    inputs_.push_back(*file.input);
    file.part = file.group->inputs.size();
    file.group->inputs.push_back(*std::exchange(file.input, std::nullopt));
    const int64_t rows = file.deleted.LiveBefore(file.rows);
    const int64_t absent = std::ranges::count_if(
        file.group->columns, [](const ColumnMapping& column) { return !column.position; });
    info_.part_rows.push_back(rows);
    info_.values += rows * (absent + 1.0 * file.values / std::max<int64_t>(file.rows, 1));
    if (live.deletion_vector) info_.held_bytes += live.deletion_vector->bytes;
  }

  // Columns are tagged as they would be in a plain folder of the same files.
  void SettleColumns(std::span<const Column> columns) {
    arrow::FieldVector fields;
    for (size_t i = 0; i < columns.size(); ++i) {
      const arrow::Field& field = *columns[i].field;
      const auto lacks_it = [&](const FileGroup& group) { return !group.columns[i].position; };
      if (columns[i].is_partition) {
        const bool is_number = arrow::is_numeric(*field.type()) || arrow::is_decimal(*field.type());
        fields.push_back(is_number ? WithTag(field, ColumnTag::kCategories) : field.Copy());
      } else {
        fields.push_back(std::ranges::any_of(groups_, lacks_it) ? AsPartial(field) : field.Copy());
      }
    }
    info_.schema = info_.stored_schema = arrow::schema(std::move(fields));
  }

  // The `rows` live rows of a stored batch, the first of which has the live number `first`.
  absl::StatusOr<Batch> LiveRows(const PartScan& scan, const Batch& stored, int64_t first,
                                 int64_t rows) const {
    const DataFile& file = files_[scan.part - 1];
    std::shared_ptr<arrow::RecordBatch> live = stored.data;
    if (rows < live->num_rows() && live->num_columns() > 0) {
      ASSIGN_OR_RETURN(const ArrayPointer mask,
                       file.deleted.LiveMask(stored.first_row, live->num_rows()));
      ASSIGN_OR_RETURN(const arrow::Datum kept, FromArrow(arrow::compute::Filter(live, mask)));
      live = kept.record_batch();
    }
    arrow::ArrayVector arrays;
    int next = 0;
    for (const int column : scan.columns) {
      const ColumnMapping& mapping = file.group->columns[column];
      absl::StatusOr<ArrayPointer> cells = mapping.position
                                               ? ToTableType(mapping, live->column(next++))
                                               : Unstored(column, scan.part - 1, rows);
      if (!cells.ok()) {
        return Within(absl::StrCat("column ", Quoted(info_.schema->field(column)->name())),
                      cells.status());
      }
      arrays.push_back(*std::move(cells));
    }
    return Batch{.first_row = first,
                 .data = arrow::RecordBatch::Make(Project(*info_.schema, scan.columns), rows,
                                                  std::move(arrays))};
  }

  // The cells of a column that a file does not store: its partition value, or else nulls.
  absl::StatusOr<ArrayPointer> Unstored(int column, int file, int64_t rows) const {
    const ArrayPointer& values = partition_values_[column];
    if (!values)
      return FromArrow(arrow::MakeArrayOfNull(info_.schema->field(column)->type(), rows));
    ASSIGN_OR_RETURN(const auto value, FromArrow(values->GetScalar(file)));
    return FromArrow(arrow::MakeArrayFromScalar(*value, rows));
  }

  std::vector<DataFile> files_;          // One for each input after the first.
  arrow::ArrayVector partition_values_;  // With a cell for each file. Null for other columns.
  std::mutex mutex_;
  std::deque<FileGroup> groups_;  // Guarded by mutex_ while the files are surveyed.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Reader>> OpenDeltaReader(std::span<const Part> parts,
                                                        const ReadOptions& options,
                                                        ThreadPool& pool,
                                                        const Progress& progress) {
  if (options.format.value_or(Format::kParquet) != Format::kParquet) {
    return absl::InvalidArgumentError(
        absl::StrCat(TableName(parts), " is a Delta table, not ", FormatName(*options.format)));
  }
  ASSIGN_OR_RETURN(const Snapshot snapshot, ReadSnapshot(parts));
  ASSIGN_OR_RETURN(Input table, Input::Open(Part::Bytes("", TableName(parts))));
  auto reader = std::make_unique<DeltaReader>(std::move(table), pool);
  RETURN_IF_ERROR(reader->Survey(snapshot, PartIndex(parts, options.memory_limit), progress));
  return reader;
}

}  // namespace ballast::io::delta
