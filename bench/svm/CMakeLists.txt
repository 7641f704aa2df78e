ballast_program(svm_bench COMPONENT testing LINK ballast_bench_support ballast_svm absl::str_format)
