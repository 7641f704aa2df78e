# The daemon does the work, and CLI11 is slow to optimise.
add_compile_options(-O1)

ballast_subdirectories()
