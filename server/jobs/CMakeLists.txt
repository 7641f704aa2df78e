ballast_library(ballast_jobs SOURCES *.cc *.h */*.cc */*.h
                PUBLIC ballast_metrics ballast_scheduler ballast_store
                PRIVATE ballast_convert ballast_log ballast_model absl::cleanup absl::crc32c
                        Arrow::arrow_shared)
