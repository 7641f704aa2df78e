ballast_library(ballast_svm SOURCES *.cc *.h */*.cc */*.h
                PUBLIC ballast_runtime PRIVATE absl::flat_hash_map absl::str_format)
