#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "gtest/gtest.h"

namespace ballast {

// A fresh folder that is removed with its contents.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  // Writes a file in the folder, making its parents, and returns its path.
  std::filesystem::path Write(const std::string& name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

std::string ReadFile(const std::filesystem::path& path);

// A file of the public data sets, which are not in the repository: under $BALLAST_TEST_DATA, or
// else ../shared/data.
std::filesystem::path PublicData(const std::string& name);

}  // namespace ballast

// Skips the test where that public data set is absent.
#define SKIP_WITHOUT_DATA(name)                              \
  if (!std::filesystem::exists(::ballast::PublicData(name))) \
  GTEST_SKIP() << "needs " << ::ballast::PublicData(name)
