#include "server/store/dataset_store.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

#include "base/status_macros.h"
#include "server/log/log.h"

namespace ballast::server {
namespace {

constexpr size_t kMaxNameBytes = 2048;

absl::Status CheckName(std::string_view name) {
  if (name.size() <= kMaxNameBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("a name may have at most ", kMaxNameBytes, " bytes, not ", name.size()));
}

v1::Dataset Describe(const DatasetRecord& record) {
  v1::Dataset dataset = record.dataset;
  dataset.set_caller(record.caller);
  int32_t last_part = -1;
  for (const auto& [key, attempt] : record.attempts) {
    if (std::exchange(last_part, key.first) != key.first) dataset.set_parts(dataset.parts() + 1);
    dataset.set_bytes(dataset.bytes() + attempt.file->size());
  }
  return dataset;
}

std::vector<NamedFile> FilesOf(const DatasetRecord& record) {
  std::vector<NamedFile> files;
  files.reserve(record.attempts.size());
  for (const auto& [key, attempt] : record.attempts) files.push_back(attempt);
  return files;
}

}  // namespace

absl::Status DatasetStore::Recover() {
  ASSIGN_OR_RETURN(const std::vector<DatasetRecord> records, journal_.LoadDatasets());
  const std::lock_guard lock(mutex_);
  for (const DatasetRecord& record : records) {
    const int64_t bytes = (1 + record.attempts.size()) * Journal::kRecordBytes;
    entries_.Add(record.dataset.id(), FromTimestamp(record.dataset.create_time()),
                 {record, std::make_shared<DiskCharge>(folder_, record.caller, bytes)});
  }
  return absl::OkStatus();
}

absl::StatusOr<v1::Dataset> DatasetStore::Create(const std::string& caller,
                                                 const v1::CreateDatasetRequest& request) {
  RETURN_IF_ERROR(CheckName(request.name()));
  Entry entry = {{.caller = caller}, std::make_shared<DiskCharge>(folder_, caller)};
  RETURN_IF_ERROR(entry.charge->Add(Journal::kRecordBytes));
  const absl::Time now = absl::Now();
  entry.dataset.set_id(NewId());
  entry.dataset.set_name(request.name());
  *entry.dataset.mutable_create_time() = ToTimestamp(now);
  *entry.dataset.mutable_expire_time() = ToTimestamp(now + retention_);
  RETURN_IF_ERROR(journal_.SaveDataset(entry));
  const std::lock_guard lock(mutex_);
  return Describe(entries_.Add(entry.dataset.id(), now, entry));
}

absl::Status DatasetStore::CheckOpen(const std::string& caller, const PartHeader& part) {
  const std::lock_guard lock(mutex_);
  return UseOpen(caller, part).status();
}

absl::StatusOr<std::shared_ptr<StoredFile>> DatasetStore::StartAttempt(const std::string& caller,
                                                                       const PartHeader& part) {
  std::unique_lock lock(mutex_);
  ASSIGN_OR_RETURN(Entry * entry, UseOpen(caller, part));
  if (part.continues_attempt() == 0) {
    lock.unlock();
    return folder_.NewFile(caller);
  }
  auto found = entry->unfinished.extract({part.part(), part.continues_attempt()});
  lock.unlock();
  if (found.empty()) {
    return absl::UnavailableError(absl::StrCat("part ", part.part(), " has no unfinished attempt ",
                                               part.continues_attempt(),
                                               "; upload the part again from its start"));
  }
  RETURN_IF_ERROR(found.mapped()->Reopen());
  return std::move(found.mapped());
}

absl::StatusOr<v1::PartAttempt> DatasetStore::AddAttempt(const std::string& caller,
                                                         const PartHeader& part,
                                                         std::shared_ptr<StoredFile> file) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(Entry * entry, UseOpen(caller, part));
  std::string name = part.name().empty() ? entry->dataset.name() : part.name();
  if (name.empty()) name = absl::StrCat("part ", part.part(), " of dataset ", part.dataset_id());

  // A count would start again after attempts that a loss of power undid.
  const int64_t number = last_attempt_ =
      std::max(last_attempt_ + 1, absl::ToUnixMicros(absl::Now()));
  v1::PartAttempt attempt;
  attempt.set_part(part.part());
  attempt.set_attempt(number);
  attempt.set_unfinished(part.unfinished());
  if (part.continues_attempt() == 0) RETURN_IF_ERROR(entry->charge->Add(Journal::kRecordBytes));
  if (part.unfinished()) {
    entry->unfinished[{part.part(), number}] = std::move(file);
    return attempt;
  }
  const NamedFile named = {std::move(name), std::move(file), part.folder()};
  RETURN_IF_ERROR(journal_.AddAttempt(*entry, {part.part(), number}, named));
  entry->attempts[{part.part(), number}] = named;
  return attempt;
}

absl::StatusOr<v1::Dataset> DatasetStore::Seal(const std::string& caller,
                                               const v1::SealDatasetRequest& request) {
  Entry sealed;  // Ends up with the discarded attempts, whose files go after the lock.
  std::unique_lock lock(mutex_);
  ASSIGN_OR_RETURN(sealed, Sealed(caller, request));
  lock.unlock();
  RETURN_IF_ERROR(folder_.Sync(FilesOf(sealed)));
  lock.lock();
  ASSIGN_OR_RETURN(sealed, Sealed(caller, request));
  RETURN_IF_ERROR(journal_.SealDataset(sealed));
  Entry& entry = *entries_.Find(request.id());
  std::swap(entry, sealed);
  return Describe(entry);
}

absl::StatusOr<v1::Dataset> DatasetStore::Get(const std::string& caller, std::string_view id) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(const Entry* entry, Find(caller, id, /*to_manage=*/true));
  return Describe(*entry);
}

absl::StatusOr<v1::ListDatasetsResponse> DatasetStore::List(
    const std::string& caller, const v1::ListDatasetsRequest& request) {
  v1::ListDatasetsResponse page;
  const auto is_visible = [&](const Entry& entry) {
    return administrators_.MayManage(caller, entry.caller);
  };
  const auto take = [&](const Entry& entry) {
    *page.add_datasets() = Describe(entry);
    return true;
  };
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(*page.mutable_next_page_token(),
                   entries_.List(request.page_size(), request.page_token(), is_visible, take));
  return page;
}

absl::StatusOr<std::vector<NamedFile>> DatasetStore::Parts(const std::string& caller,
                                                           std::string_view id) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(const Entry* entry, Use(caller, id));
  if (!entry->dataset.sealed()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "dataset ", id, " is not sealed: call SealDataset once its parts are uploaded"));
  }
  RETURN_IF_ERROR(journal_.SaveDataset(*entry));
  return FilesOf(*entry);
}

absl::Status DatasetStore::Delete(const std::string& caller, const std::string& id) {
  Entry removed;
  {
    const std::lock_guard lock(mutex_);
    RETURN_IF_ERROR(Find(caller, id, /*to_manage=*/true).status());
    removed = entries_.Remove(id);
  }
  if (removed.caller != caller) {
    LogInfo("dataset deleted by an administrator",
            {{"dataset", id}, {"caller", caller}, {"owner", removed.caller}});
  }
  // If the disk is too full even for that, its files had better go all the same.
  journal_.Remove({&id, 1}).IgnoreError();
  return absl::OkStatus();
}

void DatasetStore::Expire(absl::Time now) {
  std::unique_lock lock(mutex_);
  const std::vector<Entry> removed = entries_.RemoveIf(
      [&](const Entry& entry) { return FromTimestamp(entry.dataset.expire_time()) <= now; });
  lock.unlock();
  std::vector<std::string> ids;
  ids.reserve(removed.size());
  for (const Entry& entry : removed) ids.push_back(entry.dataset.id());
  journal_.Remove(ids).IgnoreError();
}

absl::Status DatasetStore::SyncUnsealedParts() {
  if (!folder_.durable()) return absl::OkStatus();
  const std::lock_guard lock(mutex_);
  std::vector<NamedFile> files;
  entries_.ForEach([&](const Entry& entry) {
    if (!entry.dataset.sealed()) std::ranges::move(FilesOf(entry), std::back_inserter(files));
  });
  RETURN_IF_ERROR(folder_.Sync(files));
  return journal_.MarkPartsSynced();
}

absl::StatusOr<DatasetStore::Entry*> DatasetStore::Find(const std::string& caller,
                                                        std::string_view id, bool to_manage) {
  Entry* entry = entries_.Find(id);
  if (entry == nullptr) return NoSuch("dataset", id);
  if (entry->caller == caller || (to_manage && administrators_.Include(caller))) return entry;
  LogRefusal(
      {{"caller", caller}, {"dataset", std::string(id)}, {"error", "it is another caller's"}});
  return NoSuch("dataset", id);
}

absl::StatusOr<DatasetStore::Entry*> DatasetStore::Use(const std::string& caller,
                                                       std::string_view id) {
  ASSIGN_OR_RETURN(Entry * entry, Find(caller, id, /*to_manage=*/false));
  *entry->dataset.mutable_expire_time() = ToTimestamp(absl::Now() + retention_);
  return entry;
}

absl::StatusOr<DatasetStore::Entry*> DatasetStore::UseOpen(const std::string& caller,
                                                           const PartHeader& part) {
  if (part.part() < 0) return absl::InvalidArgumentError("a part's number may not be negative");
  RETURN_IF_ERROR(CheckName(part.name()));
  RETURN_IF_ERROR(CheckName(part.folder()));
  ASSIGN_OR_RETURN(Entry * entry, Use(caller, part.dataset_id()));
  if (!entry->dataset.sealed()) return entry;
  return absl::FailedPreconditionError(
      absl::StrCat("dataset ", part.dataset_id(), " is sealed, and takes no more parts"));
}

absl::StatusOr<DatasetStore::Entry> DatasetStore::Sealed(const std::string& caller,
                                                         const v1::SealDatasetRequest& request) {
  ASSIGN_OR_RETURN(const Entry* entry, Use(caller, request.id()));
  if (request.parts().empty()) {
    return absl::InvalidArgumentError("a dataset needs at least one part");
  }
  const auto differs = [&] {
    return absl::FailedPreconditionError(
        absl::StrCat("dataset ", request.id(), " is already sealed with other parts"));
  };
  Entry sealed = {{.caller = caller, .dataset = entry->dataset}, entry->charge};
  for (const v1::PartAttempt& accepted : request.parts()) {
    const auto same_part = sealed.attempts.lower_bound({accepted.part(), 0});
    if (same_part != sealed.attempts.end() && same_part->first.first == accepted.part()) {
      return absl::InvalidArgumentError(
          absl::StrCat("part ", accepted.part(), " is named twice: accept one attempt of each"));
    }
    const auto found = entry->attempts.find({accepted.part(), accepted.attempt()});
    if (found == entry->attempts.end()) {
      if (entry->dataset.sealed()) return differs();
      return absl::FailedPreconditionError(absl::StrCat("part ", accepted.part(),
                                                        " has no whole attempt ",
                                                        accepted.attempt(), ": upload it again"));
    }
    sealed.attempts.insert(*found);
  }
  if (entry->dataset.sealed() && sealed.attempts.size() != entry->attempts.size()) return differs();
  sealed.dataset.set_sealed(true);
  return sealed;
}

}  // namespace ballast::server
