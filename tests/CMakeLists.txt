find_package(GTest REQUIRED)
find_program(CUDAOP_TEST_PYTHON python3 DOC "An interpreter with pytest and pytest-xdist")

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE cudaop_front GTest::gmock GTest::gtest_main)
target_compile_definitions(
  unit_tests
  PRIVATE CUDAOP_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
)
target_compile_options(unit_tests PRIVATE -O0)
add_test(NAME unit COMMAND unit_tests --gtest_brief=1)

add_library(public_headers OBJECT runtime/headers.cpp)
target_link_libraries(public_headers PRIVATE cudaop_headers)
target_compile_features(public_headers PRIVATE cxx_std_17)
target_compile_options(public_headers PRIVATE -Wpedantic -Wshadow -Wconversion)

# The other suites use CudaOp as its users do: installed.
set(prefix "${CMAKE_CURRENT_BINARY_DIR}/prefix")
add_test(
  NAME prefix
  COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" --prefix "${prefix}"
)
set_tests_properties(prefix PROPERTIES FIXTURES_SETUP installed)
foreach(
  suite
  IN
  ITEMS
    selection
    tool
    compile
    cache
    python
    runtime
    portable
    cmake
    meson
    install
    packaging
    speed
    toolkits
    platforms
    manual
    gpu
)
  add_test(
    NAME ${suite}
    COMMAND "${CUDAOP_TEST_PYTHON}" -m pytest -q -n auto --dist worksteal tests/${suite}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  )
  set_tests_properties(
    ${suite}
    PROPERTIES FIXTURES_REQUIRED installed ENVIRONMENT "CUDAOP_TEST_PREFIX=${prefix}" TIMEOUT 7200
  )
endforeach()
