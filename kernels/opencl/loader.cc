#include "kernels/opencl/loader.h"

#include <CL/cl.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace ballast::kernels::opencl {
namespace {

namespace fs = std::filesystem;

constexpr char kVariable[] = "OCL_ICD_VENDORS";
// A loader that came in a package would look where it was built instead.
constexpr char kSystemList[] = "/etc/OpenCL/vendors";

// The loader passes over a library that is not there.
std::set<std::string> DriverLibraries() {
  std::set<std::string> libraries = {"libnvidia-opencl.so.1"};
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(kSystemList, error)) {
    std::string library;
    std::getline(std::ifstream(entry.path()), library);
    if (entry.path().extension() == ".icd" && !absl::StrContains(library, "libnvidia-opencl")) {
      libraries.insert(library);
    }
  }
  return libraries;
}

void ReadList(const std::string& folder) {
  // NOLINTBEGIN(concurrency-mt-unsafe): see the header.
  setenv(kVariable, folder.c_str(), 1);
  cl_uint platforms = 0;
  clGetPlatformIDs(0, nullptr, &platforms);
  unsetenv(kVariable);
  // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace

void StartLoader() {
  if (std::getenv(kVariable) != nullptr) return;
  std::error_code error;
  std::string folder = fs::temp_directory_path(error) / "ballast-opencl-XXXXXX";
  if (error || mkdtemp(folder.data()) == nullptr) {
    ReadList(kSystemList);
    return;
  }
  int number = 0;
  for (const std::string& library : DriverLibraries()) {
    std::ofstream(absl::StrCat(folder, "/", ++number, ".icd")) << library << '\n';
  }
  ReadList(folder);
  fs::remove_all(folder, error);
}

}  // namespace ballast::kernels::opencl
