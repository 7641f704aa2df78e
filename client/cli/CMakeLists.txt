ballast_program(ballast LINK ballast_client CLI11::CLI11)
# The daemon does the work, and CLI11 is slow to optimise.
target_compile_options(ballast PRIVATE -O1)
