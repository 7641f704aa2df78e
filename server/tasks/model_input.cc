#include "server/tasks/model_input.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

#include "core/model/formats/ballast/model_file.h"
#include "core/model/formats/libsvm/model_text.h"
#include "core/runtime/memory.h"
#include "server/tasks/compressed_files.h"

namespace ballast::server {
namespace {

// A file, and what is parsed from it, take up to this many times its size.
constexpr double kParsedBytesPerByte = 5;

// In LIBSVM's text, a word or a line ending can be as short as two bytes, and yet each becomes a
// number that is copied once.
constexpr double kParsedBytesPerWord = 2 * sizeof(double);

// Returns the memory that a file and what is parsed from it take together.
double BytesToParse(std::string_view file) {
  const double usual = kParsedBytesPerByte * file.size();
  if (!model::LooksLikeLibsvmModel(file)) return usual;
  const int64_t words = std::ranges::count_if(file, absl::ascii_isspace);
  const int64_t lines = std::ranges::count(file, '\n');
  return std::max(usual, file.size() + kParsedBytesPerWord * (words + lines));
}

}  // namespace

absl::StatusOr<InputFiles> TakeModel(v1::ModelSource& model, const TaskContext& storage) {
  switch (model.source_case()) {
    case v1::ModelSource::kJobId: {
      ASSIGN_OR_RETURN(const std::vector<NamedFile> file, storage.inputs.Model(model.job_id()));
      return InputFiles::Stored(file);
    }
    case v1::ModelSource::kDatasetId: {
      ASSIGN_OR_RETURN(const std::vector<NamedFile> parts,
                       storage.inputs.Dataset(model.dataset_id()));
      return InputFiles::Stored(parts);
    }
    case v1::ModelSource::kUri:
      if (const auto* copy = storage.inputs.CopyOf(model.uri())) return InputFiles::Stored(*copy);
      return InputFiles::AtUri(model.uri(), "", storage.allowed);
    case v1::ModelSource::kInlineData:
      return InputFiles::Inline(std::exchange(*model.mutable_inline_data(), {}),
                                "the inline model");
    case v1::ModelSource::SOURCE_NOT_SET:
      break;
  }
  return absl::InvalidArgumentError(
      "the job has no model: set a job_id, a dataset_id, a uri or inline_data");
}

absl::StatusOr<std::string> ReadModelFile(const InputFiles& file, Runtime& runtime) {
  // The size of an object is a guess, and a compressed file grows, so this is only a first figure.
  RETURN_IF_ERROR(runtime.ReserveHostMemory(kParsedBytesPerByte * file.bytes()));
  ASSIGN_OR_RETURN(std::string bytes,
                   ReadDecompressed(file, MemoryShare(runtime, MemoryUse::kModelFile)));
  RETURN_IF_ERROR(ReserveMemory(runtime, BytesToParse(bytes), absl::StrCat("loading ", file.name()),
                                "use a smaller model"));
  return bytes;
}

absl::Status ScoringTask::Prepare(Runtime& runtime) {
  ASSIGN_OR_RETURN(model_, Load(model_file_, model::ParseModel, runtime));
  files().Expect(std::make_shared<io::ExpectedTable>(ExpectedBy(model_)));
  return absl::OkStatus();
}

}  // namespace ballast::server
