# heddle_java_class(FOLDER NAME [PACKAGE name]) makes a library of the compiled FOLDER/NAME.java. For
# Sidecar, it is heddle_sidecar_class, and defines what FOLDER/sidecar_class.h declares. Since a class
# is inside the daemon, a machine needs only a Java runtime, and an upgrade cannot pair the two with
# different versions.

if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${CLASS} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${bytes})
  file(WRITE ${OUT} "#include \"${FOLDER}/${FUNCTION}.h\"

std::string_view heddle::yarn::${FUNCTION}() {
  using namespace std::literals;
  return \"${bytes}\"sv;
}
")
  return()
endif()

find_program(JAVAC javac REQUIRED)

function(heddle_java_class folder name)
  cmake_parse_arguments(arg "" PACKAGE "" ${ARGN})
  string(TOLOWER ${name} lower)
  set(source ${PROJECT_SOURCE_DIR}/src/${folder}/${name}.java)
  set(work ${PROJECT_BINARY_DIR}/${lower})
  file(MAKE_DIRECTORY ${work})
  # Many Hadoop sites still run Java 8.
  add_custom_command(
    OUTPUT ${work}/${lower}_class.cpp
    COMMAND ${JAVAC} --release 8 -Xlint:all,-options -Werror -d ${work} ${source}
    COMMAND ${CMAKE_COMMAND} -D CLASS=${work}/${arg_PACKAGE}/${name}.class -D FOLDER=${folder}
            -D FUNCTION=${lower}_class -D OUT=${work}/${lower}_class.cpp
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${source} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Compiling ${name}.java"
    VERBATIM)

  add_library(heddle_${lower}_class STATIC EXCLUDE_FROM_ALL ${work}/${lower}_class.cpp)
  target_include_directories(heddle_${lower}_class PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(heddle_${lower}_class PROPERTIES UNITY_BUILD OFF)
endfunction()
