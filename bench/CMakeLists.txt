ballast_subdirectories()
