#include "core/io/object_store/object_folder.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "arrow/buffer.h"
#include "arrow/filesystem/filesystem.h"
#include "arrow/io/interfaces.h"

#include "base/cancellation.h"
#include "base/status_macros.h"
#include "base/thread_pool.h"
#include "core/io/arrow_status.h"
#include "core/io/object_store/object_output.h"
#include "core/io/object_store/unfinished_folder.h"

namespace ballast::io {
namespace {

constexpr int kTokenDigits = 16;
constexpr int kRequestsAtOnce = 8;
// Another writer's uploads are taken for abandoned once they are this much older than the newest
// object. Until then that writer may be alive, and they may become the only whole output.
constexpr std::chrono::hours kAbandonedAfter(12);
// A writer puts this among its uploads when another may have changed the folder together with it.
constexpr std::string_view kConflictNote = "_CONFLICT";

// Tells one writer from any other.
std::string NewToken() {
  std::random_device random;
  return absl::StrFormat("%0*x%0*x", kTokenDigits / 2, random(), kTokenDigits / 2, random());
}

absl::StatusOr<std::optional<ObjectFile>> FindObject(arrow::fs::FileSystem& store,
                                                     const std::string& path) {
  absl::StatusOr<ObjectFile> object = ObjectFile::Open(store, path);
  if (absl::IsNotFound(object.status())) return std::nullopt;
  RETURN_IF_ERROR(object.status());
  return *std::move(object);
}

// Each part is a request or two, and most of their time is waiting.
absl::Status ForEachAtOnce(const std::vector<std::string>& names,
                           const std::function<absl::Status(const std::string&)>& request) {
  return ThreadPool(kRequestsAtOnce).ForEach(names.size(), [&](int64_t i) {
    return request(names[i]);
  });
}

class ObjectFolder final : public PartsWriter {
 public:
  ObjectFolder(std::shared_ptr<arrow::fs::FileSystem> store, ObjectUri uri)
      : store_(std::move(store)), uri_(std::move(uri)), name_(uri_.ToString() + '/') {}

  ~ObjectFolder() override {
    part_ = nullptr;
    if (deletes_uploads_) DeleteFolder(hidden_).IgnoreError();
  }

  // Finds a missing bucket or right before the job's work, by an upload that is then discarded.
  absl::Status Open() {
    RETURN_IF_ERROR(ListReplaceable().status());
    return CreateObject(store_, UriOf(absl::StrCat(hidden_, "/", kSuccessMarker))).status();
  }

  absl::Status StartPart(const std::string& path) override {
    if (status_.ok()) status_ = EndPart();
    RETURN_IF_ERROR(status_);
    deletes_uploads_ = true;
    auto part = CreateObject(store_, UriOf(absl::StrCat(hidden_, "/", path)));
    if (!part.ok()) return status_ = part.status();
    part_ = *std::move(part);
    parts_.push_back(path);
    return absl::OkStatus();
  }

  absl::Status Append(std::string_view bytes) override {
    if (status_.ok()) status_ = FromArrow(part_->Write(bytes.data(), bytes.size()));
    return status_;
  }

  absl::Status Commit() override {
    RETURN_IF_ERROR(std::exchange(status_, absl::FailedPreconditionError("the output is closed")));
    RETURN_IF_ERROR(EndPart());
    ASSIGN_OR_RETURN(const Contents contents, ListReplaceable());
    if (contents.uploads != parts_.size()) {
      return Named(absl::FailedPreconditionError("some of its uploaded parts have been deleted"));
    }
    RETURN_IF_ERROR(CheckCancelled());
    const CancellationScope uncancellable((std::stop_token()));
    // From here on the uploads may be the only whole output. Even a put that fails may take effect.
    deletes_uploads_ = false;
    RETURN_IF_ERROR(WithOutcome(Put(kIncompleteMarker, MarkerText()),
                                "the folder holds either its earlier output or the new one"));
    if (const absl::Status published = Publish(); !published.ok()) {
      RestoreMarker().IgnoreError();
      return WithOutcome(
          published, absl::StrCat("the new output is whole in ", name_, hidden_,
                                  "/, where Ballast reads it, but other programs may fail on the "
                                  "folder until the job is run again"));
    }
    deletes_uploads_ = true;
    for (const auto& [other, written] : contents.hidden) {
      if (written < contents.newest - kAbandonedAfter) DeleteFolder(other).IgnoreError();
    }
    return absl::OkStatus();
  }

 private:
  // The entries directly below the prefix, but for this writer's uploads and kIncompleteFolder.
  // Times are by the store's clock.
  struct Contents {
    std::vector<std::string> files;
    std::set<std::string> folders;
    std::map<std::string, arrow::fs::TimePoint> hidden;  // When each other writer last uploaded.
    std::set<std::string> conflict_notes;
    std::optional<std::string> foreign;  // An object that may not be replaced.
    size_t uploads = 0;
    arrow::fs::TimePoint newest;
  };

  static absl::Status WithOutcome(const absl::Status& status, std::string_view outcome) {
    if (status.ok()) return status;
    return {status.code(), absl::StrCat(status.message(), "; ", outcome)};
  }

  std::string MarkerText() const { return IncompleteMarkerText(hidden_, std::ssize(parts_)); }
  std::string SuccessText() const { return absl::StrCat(kSuccessText, token_); }
  std::string PathOf(std::string_view name) const { return absl::StrCat(uri_.path, "/", name); }
  ObjectUri UriOf(std::string_view name) const {
    return {.store = uri_.store, .path = PathOf(name), .account = uri_.account};
  }
  absl::Status Named(const absl::Status& status) const {
    return Within("cannot write " + name_, status);
  }
  absl::Status Explain(const arrow::Status& status) const { return Named(StoreError(status)); }

  absl::Status EndPart() {
    return part_ ? std::exchange(part_, nullptr)->Commit() : absl::OkStatus();
  }

  absl::Status Put(std::string_view name, std::string_view text) const {
    ASSIGN_OR_RETURN(const auto object, CreateObject(store_, UriOf(name)));
    RETURN_IF_ERROR(FromArrow(object->Write(text.data(), text.size())));
    return object->Commit();
  }

  absl::Status DeleteFolder(std::string_view name) const {
    // On Google's store, Arrow ends by deleting an object for the folder, which need not exist.
    const absl::Status status = Explain(store_->DeleteDir(PathOf(name)));
    return absl::IsNotFound(status) ? absl::OkStatus() : status;
  }

  // Returns whether the object exists, and starts with that text.
  absl::StatusOr<bool> StartsWith(std::string_view name, std::string_view text) const {
    const absl::StatusOr<std::optional<ObjectFile>> object = FindObject(*store_, PathOf(name));
    RETURN_IF_ERROR(Named(object.status()));
    if (!*object || (*object)->size() < std::ssize(text)) return false;
    const auto start = FromArrow((*object)->Reader()->ReadAt(0, text.size()));
    RETURN_IF_ERROR(Named(start.status()));
    return std::string_view(**start) == text;
  }

  absl::StatusOr<Contents> ListReplaceable() const {
    ASSIGN_OR_RETURN(Contents contents, List());
    if (contents.foreign) return HoldsOtherDataError(name_, *contents.foreign);
    return contents;
  }

  absl::StatusOr<Contents> List() const {
    const auto self = store_->GetFileInfo(uri_.path);
    // Credentials for a prefix may not reach the object that has its name.
    if (self.ok() && self->IsFile()) {
      return Named(absl::FailedPreconditionError(
          "an object has that name; remove it, or give the output a new name"));
    }
    arrow::fs::FileSelector selector;
    selector.base_dir = uri_.path;
    selector.recursive = true;
    selector.allow_not_found = true;
    const auto listed = store_->GetFileInfo(selector);
    RETURN_IF_ERROR(Explain(listed.status()));
    ASSIGN_OR_RETURN(const bool is_complete, StartsWith(kSuccessMarker, kSuccessText));
    ASSIGN_OR_RETURN(const bool is_incomplete, StartsWith(kIncompleteMarker, kIncompleteText));
    Contents contents;
    for (const arrow::fs::FileInfo& entry : *listed) {
      const std::string_view path = absl::StripPrefix(entry.path(), PathOf(""));
      if (!entry.IsFile() || (is_incomplete && path == kIncompleteMarker)) continue;
      contents.newest = std::max(contents.newest, entry.mtime());
      // Where an upload cannot be aborted, a killed writer leaves a hidden object beside its
      // target.
      if (path.starts_with(absl::StrCat(kIncompleteFolder, "/", kStagingPrefix))) continue;
      if (path.starts_with(hidden_)) {
        contents.uploads += IsPartPath(absl::StripPrefix(path, hidden_ + '/')) ? 1 : 0;
        continue;
      }
      const bool is_hidden = path.starts_with(kStagingPrefix);
      const bool is_ours = is_hidden || ((is_complete || is_incomplete) &&
                                         (path == kSuccessMarker || IsPartPath(path)));
      if (!is_ours && !contents.foreign) contents.foreign = path;
      if (const size_t slash = path.find('/'); slash == std::string_view::npos) {
        contents.files.emplace_back(path);
      } else if (is_hidden) {
        arrow::fs::TimePoint& written = contents.hidden[std::string(path.substr(0, slash))];
        written = std::max(written, entry.mtime());
        if (path.substr(slash + 1) == kConflictNote) contents.conflict_notes.emplace(path);
      } else {
        contents.folders.emplace(path.substr(0, slash));
      }
    }
    return contents;
  }

  absl::Status ReplaceParts(const Contents& old) const {
    RETURN_IF_ERROR(ForEachAtOnce(old.files, [&](const std::string& name) {
      return Explain(store_->DeleteFile(PathOf(name)));
    }));
    RETURN_IF_ERROR(ForEachAtOnce({old.folders.begin(), old.folders.end()},
                                  [&](const std::string& name) { return DeleteFolder(name); }));
    RETURN_IF_ERROR(ForEachAtOnce(parts_, [&](const std::string& path) {
      return Explain(store_->CopyFile(PathOf(absl::StrCat(hidden_, "/", path)), PathOf(path)));
    }));
    return Put(kSuccessMarker, SuccessText());
  }

  absl::Status ConflictError() const {
    return Named(absl::FailedPreconditionError("another job wrote it at the same time"));
  }

  // Another writer replaces or deletes both markers.
  absl::Status CheckStillOwn(std::string_view marker, std::string_view text) const {
    ASSIGN_OR_RETURN(const bool is_own, StartsWith(marker, text));
    return is_own ? absl::OkStatus() : ConflictError();
  }

  // Runs while kIncompleteMarker is there, and deletes it. After a failure the parts in place may
  // be a mixture of two writers'.
  absl::Status Publish() const {
    // Another writer may have finished just before the marker was put.
    ASSIGN_OR_RETURN(const Contents old, ListReplaceable());
    absl::Status replaced = ReplaceParts(old);
    if (absl::IsUnavailable(replaced)) return replaced;
    RETURN_IF_ERROR(CheckStillOwn(kIncompleteMarker, MarkerText()));
    RETURN_IF_ERROR(replaced);
    // Deleting a folder takes several requests, and only that for the marker matters.
    absl::Status deleted = DeleteFolder(kIncompleteFolder);
    if (!deleted.ok() && StartsWith(kIncompleteMarker, kIncompleteText).value_or(true)) {
      return deleted;
    }
    // That may have been the marker of a writer that has just begun, or has just failed.
    RETURN_IF_ERROR(CheckStillOwn(kSuccessMarker, SuccessText()));
    ASSIGN_OR_RETURN(const Contents now, List());
    return std::ranges::includes(old.conflict_notes, now.conflict_notes) ? absl::OkStatus()
                                                                         : ConflictError();
  }

  // Makes this writer's uploads the output again. The note comes first, so that a writer which
  // deletes this marker for its own then finds the note.
  absl::Status RestoreMarker() const {
    RETURN_IF_ERROR(Put(absl::StrCat(hidden_, "/", kConflictNote), token_));
    return Put(kIncompleteMarker, MarkerText());
  }

  const std::shared_ptr<arrow::fs::FileSystem> store_;
  const ObjectUri uri_;
  const std::string name_;
  const std::string token_ = NewToken();
  const std::string hidden_ = absl::StrCat(kStagingPrefix, token_);
  std::vector<std::string> parts_;
  std::unique_ptr<OutputFile> part_;
  bool deletes_uploads_ = false;
  absl::Status status_;
};

}  // namespace

absl::Status CheckNamesAFolder(const ObjectUri& uri) {
  if (absl::StrContains(uri.path, '/') && !absl::StrContains(uri.path, '*')) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("cannot write ", uri.ToString(),
                   ": name a prefix within a bucket, and not a whole bucket or a glob"));
}

absl::StatusOr<std::optional<ObjectFile>> FindSuccessMarker(arrow::fs::FileSystem& store,
                                                            const ObjectUri& uri) {
  ASSIGN_OR_RETURN(const auto incomplete,
                   FindObject(store, absl::StrCat(uri.path, "/", kIncompleteMarker)));
  if (incomplete) return std::nullopt;
  return FindObject(store, absl::StrCat(uri.path, "/", kSuccessMarker));
}

int64_t ObjectMarkerBytes() { return kSuccessText.size() + kTokenDigits; }

absl::StatusOr<std::unique_ptr<PartsWriter>> CreateObjectFolder(
    std::shared_ptr<arrow::fs::FileSystem> store, const ObjectUri& uri) {
  RETURN_IF_ERROR(CheckNamesAFolder(uri));
  auto folder = std::make_unique<ObjectFolder>(std::move(store), uri);
  RETURN_IF_ERROR(folder->Open());
  return folder;
}

}  // namespace ballast::io
