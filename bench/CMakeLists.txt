# The programs that `./dev bench` runs.
add_custom_target(ballast_bench)

ballast_subdirectories()
foreach(program neighbors_bench)
  if(TARGET ${program})
    add_dependencies(ballast_bench ${program})
  endif()
endforeach()
