#include "tests/support/files.h"

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <system_error>

namespace ballast {

ScratchFolder::ScratchFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "ballast-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path ScratchFolder::Write(const std::string& name,
                                           std::string_view contents) const {
  std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << contents;
  return file;
}

std::string ReadFile(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  EXPECT_TRUE(file.is_open()) << "cannot open " << path;
  return {std::istreambuf_iterator<char>(file), {}};
}

std::filesystem::path PublicData(const std::string& name) {
  const char* folder = std::getenv("BALLAST_TEST_DATA");
  return std::filesystem::absolute(folder != nullptr ? folder : "../shared/data") / name;
}

}  // namespace ballast
