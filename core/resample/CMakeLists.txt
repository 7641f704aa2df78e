ballast_library(ballast_resample SOURCES *.cc *.h */*.cc */*.h
                PUBLIC ballast_io ballast_table ballast_runtime
                PRIVATE ballast_svm absl::crc32c absl::flat_hash_map absl::flat_hash_set)
