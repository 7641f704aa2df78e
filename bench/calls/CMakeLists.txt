ballast_program(calls_bench COMPONENT testing LINK ballast_client absl::flags absl::flags_parse)
add_dependencies(ballast_bench calls_bench)
