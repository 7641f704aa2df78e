ballast_library(ballast_tasks PUBLIC ballast_convert ballast_jobs PRIVATE absl::cleanup)
