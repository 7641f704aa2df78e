ballast_library(ballast_bench_support PUBLIC ballast_backends absl::flags_parse absl::flags)
