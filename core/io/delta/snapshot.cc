#include "core/io/delta/snapshot.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "nlohmann/json.hpp"

#include "base/arithmetic.h"
#include "base/memory_tracker.h"
#include "base/status_macros.h"
#include "base/table_logs.h"
#include "base/text.h"
#include "core/io/arrow_status.h"
#include "core/io/delta/actions.h"
#include "core/io/delta/log_paths.h"
#include "core/io/delta/log_segment.h"

namespace ballast::io::delta {
namespace {

using nlohmann::json;

// Version 2 adds column mapping, and version 3 lists its features.
constexpr int64_t kNewestReaderVersion = 3;
// Writers list variantType for tables that have no such column. A column of that type is refused.
constexpr std::string_view kReaderFeatures[] = {
    "columnMapping",       "deletionVectors",      "timestampNtz",
    "typeWidening",        "typeWidening-preview", "v2Checkpoint",
    "vacuumProtocolCheck", "variantType",          "variantType-preview"};
// About what a live file takes here, and later as a part of a source.
constexpr int64_t kBytesPerFile = 2 * kKiB;

struct Protocol {
  int64_t reader_version = 0;
  std::vector<std::string> reader_features;
};

struct Metadata {
  std::string file_format;
  std::string schema;
  std::vector<std::string> partition_columns;
  std::string mapping_mode;
};

// Null if the member is absent, or is null as each unused field of a checkpoint is.
const json* Find(const json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

template <typename T>
T Get(const json& object, const char* key, T absent = {}) {
  const json* member = Find(object, key);
  return member != nullptr ? member->get<T>() : std::move(absent);
}

std::optional<DeletionVectorDescriptor> DeletionVectorOf(const json& action) {
  const json* vector = Find(action, "deletionVector");
  // Some writers of checkpoints leave the fields null instead of the whole struct.
  if (vector == nullptr || vector->at("storageType").is_null()) return std::nullopt;
  DeletionVectorDescriptor descriptor = {
      .storage_type = vector->at("storageType").get<std::string>(),
      .location = vector->at("pathOrInlineDv").get<std::string>(),
      .bytes = IntegerOf(vector->at("sizeInBytes")),
      .cardinality = IntegerOf(vector->at("cardinality"))};
  if (const json* offset = Find(*vector, "offset")) descriptor.offset = IntegerOf(*offset);
  return descriptor;
}

std::string IdOf(const std::optional<DeletionVectorDescriptor>& vector) {
  return vector ? vector->UniqueId() : "";
}

std::string PathIn(const json& action) { return DecodePath(action.at("path").get<std::string>()); }

absl::Status CheckReadable(const Protocol& protocol) {
  std::vector<std::string> unknown;
  for (const std::string& feature : protocol.reader_features) {
    if (std::ranges::count(kReaderFeatures, feature) == 0) unknown.push_back(Quoted(feature));
  }
  std::string needed = absl::StrCat("reader version ", protocol.reader_version);
  if (!unknown.empty()) {
    needed = absl::StrCat("the reader feature", unknown.size() > 1 ? "s " : " ",
                          absl::StrJoin(unknown, ", "));
  } else if (protocol.reader_version <= kNewestReaderVersion) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("this Delta table needs ", needed,
                   ", which Ballast does not have; read the table with Spark, and pass its rows or "
                   "save them to a new folder"));
}

absl::StatusOr<MappingMode> MappingModeOf(const Protocol& protocol, const Metadata& metadata) {
  const std::string mode = absl::AsciiStrToLower(metadata.mapping_mode);
  if (mode.empty() || mode == "none") return MappingMode::kNone;
  if (mode != "name" && mode != "id") {
    return absl::InvalidArgumentError(
        absl::StrCat("Ballast does not know the column mapping mode ", Quoted(mode)));
  }
  if (protocol.reader_version != 2 &&
      std::ranges::count(protocol.reader_features, "columnMapping") == 0) {
    // Readers disagree about such a table, and the wrong choice would give columns of nulls.
    return absl::InvalidArgumentError(
        "the Delta table sets a column mapping mode, but its protocol lacks 'columnMapping'");
  }
  return mode == "id" ? MappingMode::kId : MappingMode::kName;
}

// The state of a table after the actions so far.
class Replay {
 public:
  // Throws nlohmann's exceptions. Actions that it does not know do not concern a reader.
  absl::Status Apply(const json& action, bool in_checkpoint) {
    if (const json* add = Find(action, "add")) return Add(*add);
    if (const json* remove = Find(action, "remove")) {
      // A checkpoint keeps the removals that it has already applied.
      if (!in_checkpoint) Remove(*remove);
    } else if (const json* protocol = Find(action, "protocol")) {
      protocol_ = {.reader_version = IntegerOf(protocol->at("minReaderVersion")),
                   .reader_features = Get<std::vector<std::string>>(*protocol, "readerFeatures")};
    } else if (const json* metadata = Find(action, "metaData")) {
      SetMetadata(*metadata);
    } else if (const json* sidecar = Find(action, "sidecar"); sidecar != nullptr && in_checkpoint) {
      sidecars_.emplace_back(FileName(PathIn(*sidecar)));
    }
    return absl::OkStatus();
  }

  // Returns the file names of the sidecars that have been seen since the last call.
  std::vector<std::string> TakeSidecars() { return std::exchange(sidecars_, {}); }

  // The last call.
  absl::StatusOr<Snapshot> Finish() {
    if (protocol_) RETURN_IF_ERROR(CheckReadable(*protocol_));
    if (!protocol_ || !metadata_) {
      return absl::InvalidArgumentError(absl::StrCat("the Delta log is damaged (it has no ",
                                                     protocol_ ? "metaData" : "protocol", ")"));
    }
    if (metadata_->file_format != "parquet") {
      return absl::InvalidArgumentError(absl::StrCat(
          "the Delta table's files are ", Quoted(metadata_->file_format), ", and not Parquet"));
    }
    ASSIGN_OR_RETURN(const MappingMode mode, MappingModeOf(*protocol_, *metadata_));
    Snapshot snapshot;
    ASSIGN_OR_RETURN(snapshot.columns,
                     ParseSchema(metadata_->schema, metadata_->partition_columns, mode));
    for (auto& [path, file] : files_) snapshot.files.push_back(std::move(file));
    std::ranges::stable_sort(snapshot.files, {}, &LiveFile::modified);
    return snapshot;
  }

 private:
  absl::Status Add(const json& add) {
    LiveFile file = {.path = PathIn(add),
                     .bytes = IntegerOf(add.at("size")),
                     .deletion_vector = DeletionVectorOf(add)};
    if (const json* time = Find(add, "modificationTime")) file.modified = IntegerOf(*time);
    if (const json* values = Find(add, "partitionValues")) {
      for (const auto& [name, value] : values->get_ref<const json::object_t&>()) {
        if (!value.is_null()) file.partition_values.emplace_back(name, value.get<std::string>());
      }
    }
    LiveFile& entry = files_[file.path];
    entry = std::move(file);
    return memory_.SetOrRefuse(std::ssize(files_) * kBytesPerFile, "the list of the table's files",
                               "compact the table");
  }

  // A commit that deletes more rows of a file removes it with its old vector and adds it with the
  // new one, in either order.
  void Remove(const json& remove) {
    const auto found = files_.find(PathIn(remove));
    if (found != files_.end() &&
        IdOf(found->second.deletion_vector) == IdOf(DeletionVectorOf(remove))) {
      files_.erase(found);
    }
  }

  void SetMetadata(const json& metadata) {
    metadata_ = {.file_format = Get<std::string>(metadata.at("format"), "provider", "parquet"),
                 .schema = Get<std::string>(metadata, "schemaString"),
                 .partition_columns = Get<std::vector<std::string>>(metadata, "partitionColumns")};
    if (const json* settings = Find(metadata, "configuration")) {
      metadata_->mapping_mode = Get<std::string>(*settings, "delta.columnMapping.mode");
    }
  }

  std::optional<Protocol> protocol_;
  std::optional<Metadata> metadata_;
  std::map<std::string, LiveFile> files_;  // By path.
  std::vector<std::string> sidecars_;
  MemoryCharge memory_;
};

absl::StatusOr<Part> FindSidecar(std::span<const Part> parts, const std::string& name) {
  for (const Part& part : parts) {
    if (part.folder == kDeltaSidecars && FileName(part.name) == name) return part;
  }
  return absl::InvalidArgumentError(absl::StrCat(TableName(parts), ": a checkpoint needs ",
                                                 kDeltaSidecars, "/", Printable(name),
                                                 ", which is missing; restore that file"));
}

}  // namespace

bool HasLog(std::span<const Part> parts) {
  return std::ranges::find(parts, kDeltaLog, &Part::folder) != parts.end();
}

std::string TableName(std::span<const Part> parts) {
  const Part& commit = *std::ranges::find(parts, kDeltaLog, &Part::folder);
  const std::string_view table = FolderName(FolderName(commit.name));
  return table.empty() ? "the table" : std::string(table);
}

absl::StatusOr<Snapshot> ReadSnapshot(std::span<const Part> parts) {
  const absl::StatusOr<LogSegment> segment = NewestSegment(parts);
  RETURN_IF_ERROR(Within(TableName(parts), segment.status()));
  Replay replay;
  std::vector<Part> log;
  const auto read = [&](const Part& file, bool in_checkpoint) {
    log.push_back(file);
    return ReadActions(file,
                       [&](const json& action) { return replay.Apply(action, in_checkpoint); });
  };
  for (const Part& piece : segment->checkpoint) {
    RETURN_IF_ERROR(read(piece, /*in_checkpoint=*/true));
  }
  for (const std::string& name : replay.TakeSidecars()) {
    ASSIGN_OR_RETURN(const Part sidecar, FindSidecar(parts, name));
    RETURN_IF_ERROR(read(sidecar, /*in_checkpoint=*/true));
  }
  for (const Part& commit : segment->commits)
    RETURN_IF_ERROR(read(commit, /*in_checkpoint=*/false));
  absl::StatusOr<Snapshot> snapshot = replay.Finish();
  RETURN_IF_ERROR(Within(TableName(parts), snapshot.status()));
  snapshot->log = std::move(log);
  return snapshot;
}

}  // namespace ballast::io::delta
