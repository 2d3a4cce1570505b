cmake_minimum_required(VERSION 3.25)
project(heddle LANGUAGES CXX)

option(HEDDLE_TESTS "Build the tests and the benchmark" OFF)
option(HEDDLE_WERROR "Treat warnings as errors" OFF)
option(HEDDLE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Libraries.cmake)
include(cmake/Parts.cmake)

add_subdirectory(src)
add_subdirectory(packaging)
if(HEDDLE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
