# One libFuzzer target for each parser of ours that reads what a YARN client sends. scripts/fuzz
# links and runs them; here they are only compiled and linted, so that they cannot rot.
foreach(name conversation credentials launch_script placement)
  add_library(fuzz_${name} OBJECT ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE heddle_yarn)
  heddle_lint_unit(fuzz_${name})
endforeach()
