ballast_library(ballast_store SOURCES *.cc *.h */*.cc */*.h
                PUBLIC ballast_io ballast_proto absl::flat_hash_map absl::time
                PRIVATE ballast_log absl::cleanup absl::flat_hash_set SQLite3::SQLite3)
