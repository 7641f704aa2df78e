ballast_library(ballast_log PUBLIC ballast_base
                PRIVATE absl::log absl::log_globals absl::log_initialize absl::log_sink_registry)
