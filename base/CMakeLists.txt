ballast_library(ballast_base PUBLIC absl::status absl::statusor absl::strings absl::str_format
                Threads::Threads PRIVATE Crc32c::crc32c utf8_range::utf8_validity)
set_source_files_properties(version.cc PROPERTIES
                            COMPILE_DEFINITIONS BALLAST_VERSION="${PROJECT_VERSION}")
