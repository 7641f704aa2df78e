#include "server/store/datasets.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

#include "base/status_macros.h"

namespace ballast::server {
namespace {

constexpr size_t kMaxNameBytes = 2048;

absl::Status CheckName(std::string_view name) {
  if (name.size() <= kMaxNameBytes) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("a name may have at most ", kMaxNameBytes, " bytes, not ", name.size()));
}

}  // namespace

v1::Dataset Datasets::Entry::Describe() const {
  v1::Dataset dataset;
  dataset.set_id(id);
  dataset.set_name(name);
  dataset.set_sealed(sealed);
  int32_t last_part = -1;
  for (const auto& [key, attempt] : attempts) {
    if (std::exchange(last_part, key.first) != key.first) dataset.set_parts(dataset.parts() + 1);
    dataset.set_bytes(dataset.bytes() + attempt.file->size());
  }
  *dataset.mutable_create_time() = ToTimestamp(created);
  *dataset.mutable_expire_time() = ToTimestamp(expires);
  return dataset;
}

absl::StatusOr<v1::Dataset> Datasets::Create(const v1::CreateDatasetRequest& request) {
  RETURN_IF_ERROR(CheckName(request.name()));
  const std::string id = NewId();
  const absl::Time now = absl::Now();
  const std::lock_guard lock(mutex_);
  return entries_
      .Add(id, {.id = id, .name = request.name(), .created = now, .expires = now + retention_})
      .Describe();
}

absl::Status Datasets::CheckOpen(const PartHeader& part) {
  const std::lock_guard lock(mutex_);
  return UseOpen(part).status();
}

absl::StatusOr<v1::PartAttempt> Datasets::AddAttempt(const PartHeader& part,
                                                     std::shared_ptr<const StoredFile> file) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(Entry * entry, UseOpen(part));
  std::string name = part.name().empty() ? entry->name : part.name();
  if (name.empty()) name = absl::StrCat("part ", part.part(), " of dataset ", entry->id);

  v1::PartAttempt attempt;
  attempt.set_part(part.part());
  attempt.set_attempt(++entry->last_attempt);
  entry->attempts[{attempt.part(), attempt.attempt()}] = {std::move(name), std::move(file),
                                                          part.folder()};
  return attempt;
}

absl::StatusOr<v1::Dataset> Datasets::Seal(const v1::SealDatasetRequest& request) {
  Attempts attempts;  // Ends up with the discarded ones, whose files go after the lock.
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(Entry * entry, Use(request.id()));
  if (request.parts().empty())
    return absl::InvalidArgumentError("a dataset needs at least one part");

  const auto differs = [&] {
    return absl::FailedPreconditionError(
        absl::StrCat("dataset ", entry->id, " is already sealed with other parts"));
  };
  for (const v1::PartAttempt& accepted : request.parts()) {
    const auto same_part = attempts.lower_bound({accepted.part(), 0});
    if (same_part != attempts.end() && same_part->first.first == accepted.part()) {
      return absl::InvalidArgumentError(
          absl::StrCat("part ", accepted.part(), " is named twice: accept one attempt of each"));
    }
    const auto found = entry->attempts.find({accepted.part(), accepted.attempt()});
    if (found == entry->attempts.end()) {
      if (entry->sealed) return differs();
      return absl::FailedPreconditionError(absl::StrCat("part ", accepted.part(),
                                                        " has no whole attempt ",
                                                        accepted.attempt(), ": upload it again"));
    }
    attempts.insert(*found);
  }
  if (entry->sealed && attempts.size() != entry->attempts.size()) return differs();
  entry->attempts.swap(attempts);
  entry->sealed = true;
  return entry->Describe();
}

absl::StatusOr<v1::Dataset> Datasets::Get(std::string_view id) {
  const std::lock_guard lock(mutex_);
  const Entry* entry = entries_.Find(id);
  if (entry == nullptr) return NoSuch("dataset", id);
  return entry->Describe();
}

absl::StatusOr<v1::ListDatasetsResponse> Datasets::List(const v1::ListDatasetsRequest& request) {
  v1::ListDatasetsResponse page;
  const auto take = [&](const Entry& entry) {
    *page.add_datasets() = entry.Describe();
    return true;
  };
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(*page.mutable_next_page_token(),
                   entries_.List(request.page_size(), request.page_token(), take));
  return page;
}

absl::StatusOr<std::vector<NamedFile>> Datasets::Parts(std::string_view id) {
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(const Entry* entry, Use(id));
  if (!entry->sealed) {
    return absl::FailedPreconditionError(absl::StrCat(
        "dataset ", id, " is not sealed: call SealDataset once its parts are uploaded"));
  }
  std::vector<NamedFile> parts;
  parts.reserve(entry->attempts.size());
  for (const auto& [key, attempt] : entry->attempts) parts.push_back(attempt);
  return parts;
}

absl::Status Datasets::Delete(std::string_view id) {
  Entry removed;
  const std::lock_guard lock(mutex_);
  if (entries_.Find(id) == nullptr) return NoSuch("dataset", id);
  removed = entries_.Remove(id);
  return absl::OkStatus();
}

void Datasets::Expire(absl::Time now) {
  std::vector<Entry> removed;
  const std::lock_guard lock(mutex_);
  removed = entries_.RemoveIf([&](const Entry& entry) { return entry.expires <= now; });
}

absl::StatusOr<Datasets::Entry*> Datasets::Use(std::string_view id) {
  Entry* entry = entries_.Find(id);
  if (entry == nullptr) return NoSuch("dataset", id);
  entry->expires = absl::Now() + retention_;
  return entry;
}

absl::StatusOr<Datasets::Entry*> Datasets::UseOpen(const PartHeader& part) {
  if (part.part() < 0) return absl::InvalidArgumentError("a part's number may not be negative");
  RETURN_IF_ERROR(CheckName(part.name()));
  RETURN_IF_ERROR(CheckName(part.folder()));
  ASSIGN_OR_RETURN(Entry * entry, Use(part.dataset_id()));
  if (!entry->sealed) return entry;
  return absl::FailedPreconditionError(
      absl::StrCat("dataset ", entry->id, " is sealed, and takes no more parts"));
}

}  // namespace ballast::server
