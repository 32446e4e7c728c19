# Unit tests, preloaded libraries and fuzz targets. Each C file is a target of its own.

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(OPENCL REQUIRED IMPORTED_TARGET OpenCL)

# unit/FOLDER/test_NAME.c is the program unit/test_NAME.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*/test_*.c)
foreach(source IN LISTS unit_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE runner PkgConfig::CMOCKA)
  target_include_directories(${name} PRIVATE unit)
  target_compile_definitions(${name} PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
  # Up to GCC 13, LeakSanitizer can misread a driver's thread-local block, and crash at exit.
  set_tests_properties(${name} PROPERTIES ENVIRONMENT ASAN_OPTIONS=intercept_tls_get_addr=0)
endforeach()

# preload/NAME.c is the library preload/libNAME.so. The driver's linker loads these too, so they
# are never built with a sanitizer.
file(GLOB preload_sources CONFIGURE_DEPENDS preload/*.c)
add_custom_target(preloads)
foreach(source IN LISTS preload_sources)
  get_filename_component(name ${source} NAME_WE)
  add_library(preload_${name} MODULE ${source})
  target_include_directories(preload_${name} PRIVATE ${PROJECT_SOURCE_DIR}/runner
                                                     ${OPENCL_INCLUDE_DIRS})
  target_compile_definitions(preload_${name} PRIVATE $<$<BOOL:${CLRUNNER_SANITIZE}>:UNDER_SANITIZER>)
  target_link_libraries(preload_${name} PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
  set_target_properties(preload_${name} PROPERTIES
                        OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/preload)
  add_dependencies(preloads preload_${name})
endforeach()

# fuzz/fuzz_NAME.c is the program fuzz/fuzz_NAME. Without libFuzzer it replays its seeds, as a test.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source IN LISTS fuzz_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE runner)
  target_compile_options(${name} PRIVATE -Wno-missing-prototypes)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  if(CLRUNNER_SANITIZE STREQUAL "fuzzer")
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${name} PRIVATE fuzz/replay.c)
    string(REGEX REPLACE "^fuzz_" "" seeds ${name})
    add_test(NAME ${name} COMMAND ${name} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/seeds/${seeds}
             WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/fuzz)
  endif()
endforeach()
