# One libFuzzer target for each parser of ours that reads what a YARN client sends. scripts/fuzz
# links and runs them; here they are only compiled and linted, so that they cannot rot.
foreach(name credentials ipc_connection launch_script placement)
  add_library(fuzz_${name} OBJECT ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE heddle_yarn_node heddle_yarn_translate)
  heddle_lint_unit(fuzz_${name})
endforeach()

# And one for Hadoop's XML files.
add_library(fuzz_importer OBJECT ${CMAKE_CURRENT_SOURCE_DIR}/importer.cpp)
target_link_libraries(fuzz_importer PRIVATE heddle_config_from_yarn)
heddle_lint_unit(fuzz_importer)
