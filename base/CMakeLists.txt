ballast_library(ballast_base PUBLIC absl::status absl::statusor absl::strings absl::str_format
                Threads::Threads)
set_source_files_properties(version.cc PROPERTIES
                            COMPILE_DEFINITIONS BALLAST_VERSION="${PROJECT_VERSION}")
