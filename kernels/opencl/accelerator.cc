#include "kernels/opencl/accelerator.h"

#include <filesystem>

#include "absl/strings/str_cat.h"

#include "base/status_macros.h"

namespace ballast::kernels::opencl {
namespace {

// Calls a clGet..Info function, with its last three arguments, for a string.
template <typename Query>
std::string QueryText(const Query& query) {
  size_t size = 0;
  if (query(0, nullptr, &size) != CL_SUCCESS || size == 0) return "";
  std::string text(size, '\0');
  query(size, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

}  // namespace

absl::Status Check(cl_int error, std::source_location where) {
  if (error == CL_SUCCESS) return absl::OkStatus();
  const std::string detail = absl::StrCat(
      "(OpenCL error ", error, ", ", std::filesystem::path(where.file_name()).filename().string(),
      ":", where.line(), ")");
  switch (error) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_HOST_MEMORY:
    case CL_INVALID_BUFFER_SIZE:
      return absl::ResourceExhaustedError(absl::StrCat("the device is out of memory ", detail));
    case CL_DEVICE_NOT_AVAILABLE:
    case CL_INVALID_COMMAND_QUEUE:  // How drivers report a queue that a fault has ended.
      return absl::DataLossError(absl::StrCat("the device has failed ", detail));
    default:
      return absl::InternalError(absl::StrCat("the device refused a call ", detail));
  }
}

std::string Accelerator::Text(cl_device_info what) const {
  return QueryText([&](size_t size, void* text, size_t* needed) {
    return clGetDeviceInfo(id_, what, size, text, needed);
  });
}

absl::StatusOr<cl_context> Accelerator::Context() {
  const std::lock_guard lock(context_mutex_);
  if (!context_) {
    cl_int error = CL_SUCCESS;
    context_.reset(clCreateContext(nullptr, 1, &id_, nullptr, nullptr, &error));
    RETURN_IF_ERROR(Check(error));
  }
  return context_.get();
}

absl::StatusOr<std::unique_ptr<PinnedMemory>> PinnedMemory::Create(cl_context context,
                                                                   cl_device_id device) {
  auto memory = std::make_unique<PinnedMemory>();
  cl_int error = CL_SUCCESS;
  memory->queue_.reset(clCreateCommandQueue(context, device, 0, &error));
  RETURN_IF_ERROR(Check(error));
  memory->buffer_.reset(clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, kBytes, nullptr, &error));
  RETURN_IF_ERROR(Check(error));
  memory->data_ =
      clEnqueueMapBuffer(memory->queue_.get(), memory->buffer_.get(), CL_TRUE,
                         CL_MAP_READ | CL_MAP_WRITE, 0, kBytes, 0, nullptr, nullptr, &error);
  RETURN_IF_ERROR(Check(error));
  return memory;
}

PinnedMemory::~PinnedMemory() {
  if (data_ == nullptr) return;
  clEnqueueUnmapMemObject(queue_.get(), buffer_.get(), data_, 0, nullptr, nullptr);
  clFinish(queue_.get());
}

absl::StatusOr<std::unique_ptr<PinnedMemory>> Accelerator::TakePinned() {
  ASSIGN_OR_RETURN(cl_context context, Context());
  const std::lock_guard lock(context_mutex_);
  if (spare_pinned_.empty()) return PinnedMemory::Create(context, id_);
  std::unique_ptr<PinnedMemory> memory = std::move(spare_pinned_.back());
  spare_pinned_.pop_back();
  return memory;
}

void Accelerator::ReturnPinned(std::unique_ptr<PinnedMemory> memory) {
  const std::lock_guard lock(context_mutex_);
  spare_pinned_.push_back(std::move(memory));
}

absl::StatusOr<cl_program> Accelerator::Program(std::string_view source,
                                                const std::string& options) {
  ASSIGN_OR_RETURN(cl_context context, Context());
  const std::lock_guard lock(programs_mutex_);
  Owned<cl_program>& cached = programs_[{source.data(), options}];
  if (cached) return cached.get();

  const char* text = source.data();
  const size_t length = source.size();
  cl_int error = CL_SUCCESS;
  Owned<cl_program> program(clCreateProgramWithSource(context, 1, &text, &length, &error));
  RETURN_IF_ERROR(Check(error));
  const std::string all_options = absl::StrCat("-cl-std=CL1.2 -w ", options);
  error = clBuildProgram(program.get(), 1, &id_, all_options.c_str(), nullptr, nullptr);
  if (error == CL_BUILD_PROGRAM_FAILURE) {
    const std::string log = QueryText([&](size_t size, void* log_text, size_t* needed) {
      return clGetProgramBuildInfo(program.get(), id_, CL_PROGRAM_BUILD_LOG, size, log_text,
                                   needed);
    });
    return absl::InternalError(
        absl::StrCat("the OpenCL driver cannot compile a kernel: ",
                     log.empty() ? "it gives no reason; choose another device" : log));
  }
  RETURN_IF_ERROR(Check(error));
  cached = std::move(program);
  return cached.get();
}

}  // namespace ballast::kernels::opencl
