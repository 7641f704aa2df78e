ballast_library(ballast_scheduler PUBLIC ballast_runtime absl::time PRIVATE absl::cleanup)
