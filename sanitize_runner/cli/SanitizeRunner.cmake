# Runs CTest's tests under sanitize-runner. Needs CMake 3.19.
#
#   sanitize_runner_wrap_tests([REPORT_DIR dir] [OPTIONS option...])
#     Call it before add_executable, in each directory that adds tests. Every test whose COMMAND
#     is an executable target then runs under `sanitize-runner run`, and writes NAME.json into
#     REPORT_DIR (by default sanitize-reports in the build folder).
#
#   sanitize_runner_allow_no_cuda(test...)
#     These tests pass as "not applicable" where they use no CUDA.

include_guard(GLOBAL)
find_program(SANITIZE_RUNNER sanitize-runner REQUIRED)

function(sanitize_runner_wrap_tests)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "REPORT_DIR" "OPTIONS")
  if(NOT arg_REPORT_DIR)
    set(arg_REPORT_DIR "${CMAKE_BINARY_DIR}/sanitize-reports")
  endif()
  set(launcher "${SANITIZE_RUNNER}" run --json "${arg_REPORT_DIR}/{test}.json"
               --source-root "${CMAKE_SOURCE_DIR}" ${arg_OPTIONS} --)
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.29)
    set(CMAKE_TEST_LAUNCHER "${launcher}" PARENT_SCOPE)
  else()
    # Before 3.29, add_test puts this in front of a target in native builds too.
    set(CMAKE_CROSSCOMPILING_EMULATOR "${launcher}" PARENT_SCOPE)
  endif()
  cmake_language(DEFER CALL _sanitize_runner_name_tests)
endfunction()

function(sanitize_runner_allow_no_cuda)
  set_property(DIRECTORY APPEND PROPERTY SANITIZE_RUNNER_NO_CUDA ${ARGN})
endfunction()

# CTest does not tell a test its name. This runs last, so that no ENVIRONMENT set later undoes it.
function(_sanitize_runner_name_tests)
  get_property(tests DIRECTORY PROPERTY TESTS)
  get_property(without_cuda DIRECTORY PROPERTY SANITIZE_RUNNER_NO_CUDA)
  foreach(test IN LISTS tests)
    set_property(TEST "${test}" APPEND PROPERTY ENVIRONMENT "SANITIZE_RUNNER_TEST=${test}")
  endforeach()
  foreach(test IN LISTS without_cuda)
    set_property(TEST "${test}" APPEND PROPERTY ENVIRONMENT "SANITIZE_RUNNER_ALLOW_NO_CUDA=1")
  endforeach()
endfunction()
