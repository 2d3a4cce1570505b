find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Before the options below, since their long runs need the optimiser.
heddle_part(faults USES agent_link/agent_end agent_link/manager_end)
heddle_program(fault_sim faults/main.cpp LINT_WITH faults USES faults)
heddle_part(referee WITH generator properties USES sim)
heddle_program(referee referee/main.cpp LINT_WITH referee USES referee)

# Tests spend their time in the product, and would spend the build's in the optimiser.
add_compile_options(-O0 -U_FORTIFY_SOURCE)

heddle_part(support USES codec os)
heddle_part(support/unit USES config manager store/etcd support
            LIBRARIES GTest::gmock_main rapidcheck)
target_compile_definitions(heddle_support PUBLIC FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
add_subdirectory(fuzz EXCLUDE_FROM_ALL)
heddle_program(workload workload/*.cpp USES os)

# unit_tests_of(FOLDER USES...) makes FOLDER_tests, which tests src/FOLDER.
add_custom_target(unit_tests)
function(unit_tests_of folder)
  heddle_program(${folder}_tests ${folder}/*.cpp LINT_WITH unit_tests USES support/unit ${ARGN})
  add_dependencies(unit_tests ${folder}_tests)
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST
                       PROPERTIES LABELS unit-${folder} TIMEOUT 600
                                  ENVIRONMENT "RC_PARAMS=seed=1 max_success=60 max_size=40")
endfunction()

unit_tests_of(agent agent)
unit_tests_of(agent_link faults)
unit_tests_of(api api)
unit_tests_of(auth auth)
unit_tests_of(base)
unit_tests_of(cli cli)
unit_tests_of(codec)
unit_tests_of(config config/from_yarn)
unit_tests_of(core core/renewal core/report)
unit_tests_of(manager faults manager/history manager/metrics)
unit_tests_of(net client net/http/server)
unit_tests_of(os)
unit_tests_of(sim manager/history sim/report)
unit_tests_of(store)
unit_tests_of(yarn faults yarn/localize yarn/rm)

heddle_program(referee_tests referee/tests/*.cpp LINT_WITH referee USES referee
               LIBRARIES GTest::gmock_main)
add_dependencies(unit_tests referee_tests)
gtest_discover_tests(referee_tests DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit-referee TIMEOUT 600)

heddle_program(system_tests system/*.cpp USES agent auth support LIBRARIES GTest::gmock_main)
add_dependencies(system_tests heddle heddled workload)
target_compile_definitions(system_tests PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")

# These measure how the CPU is split or how fast a disk is written, so they get the machine to
# themselves. The others run side by side.
set(measuring "Cpu.*:Limits.*")
gtest_discover_tests(system_tests DISCOVERY_MODE PRE_TEST TEST_FILTER "${measuring}"
                     PROPERTIES LABELS system TIMEOUT 600 RUN_SERIAL TRUE)
gtest_discover_tests(system_tests DISCOVERY_MODE PRE_TEST TEST_FILTER "-${measuring}"
                     PROPERTIES LABELS system TIMEOUT 600)

foreach(machine plain systemd services)
  add_test(NAME CgroupV2InQemu.${machine}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/vm/run ${PROJECT_BINARY_DIR} ${machine})
  set_tests_properties(CgroupV2InQemu.${machine}
                       PROPERTIES LABELS vm TIMEOUT 1500 RUN_SERIAL TRUE SKIP_RETURN_CODE 77)
endforeach()

add_test(NAME Package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/run ${PROJECT_BINARY_DIR})
set_tests_properties(Package PROPERTIES LABELS package TIMEOUT 300 RUN_SERIAL TRUE SKIP_RETURN_CODE 77)

# `npm ci` in web/ installs Playwright.
add_test(NAME Dashboard COMMAND ${NPM} test -- --output ${PROJECT_BINARY_DIR}/web-test-results
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/web)
set_tests_properties(Dashboard PROPERTIES LABELS web TIMEOUT 900 RUN_SERIAL TRUE
                                          ENVIRONMENT "HEDDLE=$<TARGET_FILE:heddle>")

# scripts/install-spark and scripts/install-hadoop make the environment.
add_test(NAME OpenApi COMMAND ${PROJECT_BINARY_DIR}/spark/bin/pytest -v ${CMAKE_CURRENT_SOURCE_DIR}/openapi)
set_tests_properties(OpenApi PROPERTIES LABELS openapi TIMEOUT 900 RUN_SERIAL TRUE
                                        ENVIRONMENT "HEDDLE=$<TARGET_FILE:heddle>")
add_test(NAME Spark COMMAND ${PROJECT_BINARY_DIR}/spark/bin/pytest -v ${CMAKE_CURRENT_SOURCE_DIR}/spark)
set_tests_properties(Spark PROPERTIES LABELS spark TIMEOUT 2400 RUN_SERIAL TRUE
                                      ENVIRONMENT "HEDDLE=$<TARGET_FILE:heddle>;HEDDLE_HADOOP=${PROJECT_BINARY_DIR}/hadoop")

# `make wheel` makes the environment, with the wheel installed.
add_test(NAME Python COMMAND ${PROJECT_BINARY_DIR}/python/bin/pytest -v ${CMAKE_CURRENT_SOURCE_DIR}/python)
set_tests_properties(Python PROPERTIES LABELS python TIMEOUT 600
                                       ENVIRONMENT "HEDDLE=$<TARGET_FILE:heddle>")
