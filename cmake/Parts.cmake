# The functions with which the CMakeLists.txt files declare libraries and programs.

# heddle_lint(TARGET UNIT) adds a target's sources to a translation unit that scripts/lint checks.
# clang-tidy spends most of its time on the headers of libraries, so units are few and large. The
# static analyzer looks into included sources only if the unit's name contains "UnifiedSource".
function(heddle_lint target unit)
  if(NOT TARGET lint_${unit})
    set(file ${PROJECT_BINARY_DIR}/lint/UnifiedSource-${unit}.cpp)
    add_library(lint_${unit} OBJECT EXCLUDE_FROM_ALL ${file})
    set_target_properties(lint_${unit} PROPERTIES UNITY_BUILD OFF)
    file(GENERATE OUTPUT ${file} CONTENT "$<TARGET_PROPERTY:lint_${unit},HEDDLE_LINES>")
  endif()
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source ${sources})
    set_property(TARGET lint_${unit} APPEND_STRING PROPERTY HEDDLE_LINES
                 "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
  endforeach()
  foreach(property INCLUDE_DIRECTORIES COMPILE_DEFINITIONS)
    set_property(TARGET lint_${unit} APPEND PROPERTY ${property} $<TARGET_PROPERTY:${target},${property}>)
  endforeach()
endfunction()

# Links what heddle_part() and heddle_program() list after USES and LIBRARIES.
function(heddle_link target scope parts libraries)
  list(TRANSFORM parts REPLACE "/" "_")
  list(TRANSFORM parts PREPEND heddle_)
  target_link_libraries(${target} ${scope} ${parts} ${libraries})
endfunction()

# heddle_part(FOLDER [WITH subfolder...] [COLD] [USES folder...] [LIBRARIES library...]) makes a
# library of the sources in those folders but main.cpp. That of net/http is named heddle_net_http.
# COLD is for code that no task or request waits for, which is optimised less.
function(heddle_part folder)
  cmake_parse_arguments(arg "COLD" "" "WITH;USES;LIBRARIES" ${ARGN})
  string(REPLACE "/" "_" target heddle_${folder})
  list(TRANSFORM arg_WITH PREPEND ${folder}/)
  set(files "")
  foreach(each ${folder} ${arg_WITH})
    file(GLOB found CONFIGURE_DEPENDS ${each}/*.cpp ${each}/*.h)
    list(APPEND files ${found})
  endforeach()
  set(sources ${files})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${target} STATIC EXCLUDE_FROM_ALL ${sources})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(${target} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  heddle_link(${target} PUBLIC "${arg_USES}" "${arg_LIBRARIES}")
  if(arg_COLD)
    target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  string(REGEX MATCH "^[^/]+" top_folder ${folder})
  heddle_lint(${target} ${top_folder})
  set_property(DIRECTORY APPEND_STRING PROPERTY HEDDLE_ARROWS
               "part(${folder} \"${arg_USES}\" \"${files}\")\n")
  set_property(DIRECTORY APPEND PROPERTY HEDDLE_FILES ${files})
endfunction()

# heddle_check_arrows() makes the target `arrows`. It fails if a source of this directory is in no
# part, or includes a header of a part that its own part does not use.
function(heddle_check_arrows)
  get_directory_property(arrows HEDDLE_ARROWS)
  get_directory_property(files HEDDLE_FILES)
  file(GLOB_RECURSE strays CONFIGURE_DEPENDS *.cpp *.h)
  list(REMOVE_ITEM strays ${files})
  if(strays)
    message(FATAL_ERROR "No heddle_part() in ${CMAKE_CURRENT_LIST_FILE} has ${strays}")
  endif()
  file(CONFIGURE OUTPUT arrows.cmake CONTENT "${arrows}" @ONLY)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CheckArrows.cmake)
  add_custom_command(
    OUTPUT arrows.stamp
    COMMAND ${CMAKE_COMMAND} -D ROOT=${CMAKE_CURRENT_SOURCE_DIR} -D PARTS=arrows.cmake -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch arrows.stamp
    DEPENDS ${files} ${script} ${CMAKE_CURRENT_BINARY_DIR}/arrows.cmake
    COMMENT "Checking what each part includes")
  add_custom_target(arrows DEPENDS arrows.stamp)
endfunction()

# heddle_program(NAME GLOB [LINT_WITH unit] [USES folder...] [LIBRARIES library...]). GLOB reaches
# into subfolders.
function(heddle_program name pattern)
  cmake_parse_arguments(arg "" LINT_WITH "USES;LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${pattern})
  add_executable(${name} ${sources})
  heddle_link(${name} PRIVATE "${arg_USES}" "${arg_LIBRARIES}")
  if(NOT arg_LINT_WITH)
    set(arg_LINT_WITH ${name})
  endif()
  heddle_lint(${name} ${arg_LINT_WITH})
  add_dependencies(${name} arrows)
endfunction()

# heddle_protos(FOLDER [STUBS name...]) makes a library of the .proto files in FOLDER, named as a
# part would be. Each is generated as FOLDER/NAME.pb.h, and included as a system header, so that it
# is not linted. Those under STUBS have gRPC services, whose stubs are in FOLDER/NAME.grpc.pb.h.
function(heddle_protos folder)
  cmake_parse_arguments(arg "" "" "STUBS" ${ARGN})
  set(out ${PROJECT_BINARY_DIR}/generated)
  string(REPLACE "/" "_" target heddle_${folder})
  file(MAKE_DIRECTORY ${out})
  add_library(${target} STATIC EXCLUDE_FROM_ALL)
  file(GLOB protos CONFIGURE_DEPENDS ${folder}/*.proto)
  foreach(proto ${protos})
    cmake_path(GET proto STEM name)
    set(generated ${out}/${folder}/${name}.pb.cc ${out}/${folder}/${name}.pb.h)
    set(options --cpp_out=lite:${out})
    if(name IN_LIST arg_STUBS)
      set(stubs ${out}/${folder}/${name}.grpc.pb)
      list(APPEND generated ${stubs}.cc ${stubs}.h)
      list(APPEND options --grpc_out=${out} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
      set_source_files_properties(${stubs}.cc PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
      target_link_libraries(${target} PUBLIC grpc_libraries)
    endif()
    add_custom_command(
      OUTPUT ${generated}
      COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} ${options} ${proto}
      DEPENDS ${protos})
    target_sources(${target} PRIVATE ${generated})
    add_custom_target(${target}_${name} DEPENDS ${generated})
    add_dependencies(${target} ${target}_${name})
    add_dependencies(generated_headers ${target}_${name})
  endforeach()
  target_compile_options(${target} PRIVATE -w -ffunction-sections)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  target_include_directories(${target} SYSTEM PUBLIC ${out})
  target_link_libraries(${target} PUBLIC protobuf::libprotobuf-lite)
  set_property(DIRECTORY APPEND_STRING PROPERTY HEDDLE_ARROWS "part(${folder} \"\" \"\")\n")
endfunction()

# All that clang-tidy needs of a build.
add_custom_target(generated_headers)
