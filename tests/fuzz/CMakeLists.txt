# One libFuzzer target for each parser of ours that reads what a YARN client sends, and one for
# Hadoop's XML files. Only the preset `fuzz` can link them. scripts/lint checks them, so that they
# cannot rot.
add_custom_target(fuzzers)
function(fuzzer name)
  heddle_program(fuzz_${name} ${name}.cpp USES ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endfunction()

fuzzer(credentials yarn/records)
fuzzer(delegation yarn/delegation)
fuzzer(importer config/from_yarn)
fuzzer(ipc_connection yarn/ipc)
fuzzer(launch_script yarn/node)
fuzzer(name_rules auth/principals)
fuzzer(placement yarn/translate)
fuzzer(wrapped_stream yarn/ipc)
