cmake_minimum_required(VERSION 3.20)
project(clrunner VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Runs long OpenCL simulations from a YAML job file")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(CLRUNNER_WERROR "Treat warnings as errors" OFF)
set(CLRUNNER_SANITIZE "" CACHE STRING "address (with UBSan), thread, or fuzzer (needs Clang)")

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET
                  OpenCL yaml-0.1 libxxhash jansson libpng zlib libzstd>=1.4.8 libsystemd)
find_path(VKFFT_FOLDER vkFFT.h REQUIRED)
# This one is loaded when a job reads a TIFF file, by the name that the linker would have recorded.
pkg_check_modules(TIFF REQUIRED libtiff-4>=4.5)
get_filename_component(tiff_file ${pkgcfg_lib_TIFF_tiff} REALPATH)
string(REGEX MATCH "libtiff\\.so\\.([0-9]+)" tiff_soname ${tiff_file})
set(tiff_package libtiff${CMAKE_MATCH_1})

# No contraction: expressions and random numbers give the same bytes on every machine.
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes
                    -Wmissing-prototypes -ffp-contract=off
                    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>
                    $<$<BOOL:${CLRUNNER_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 CL_TARGET_OPENCL_VERSION=120)

set(address_flags -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                  -fno-omit-frame-pointer)
set(thread_flags -fsanitize=thread)
set(fuzzer_flags ${address_flags} -fsanitize=fuzzer-no-link)
set(sanitizer_flags ${${CLRUNNER_SANITIZE}_flags})
if(CLRUNNER_SANITIZE AND NOT sanitizer_flags)
  message(FATAL_ERROR "CLRUNNER_SANITIZE is \"${CLRUNNER_SANITIZE}\"; use address, thread or fuzzer")
endif()

file(GLOB_RECURSE runner_sources CONFIGURE_DEPENDS runner/*.c)
list(FILTER runner_sources EXCLUDE REGEX "/cli/main\\.c$")
add_library(runner STATIC ${runner_sources})
target_include_directories(runner PUBLIC runner)
target_compile_definitions(runner PUBLIC CLRUNNER_VERSION="${PROJECT_VERSION}")
target_include_directories(runner SYSTEM PRIVATE ${TIFF_INCLUDE_DIRS})
set_source_files_properties(runner/input/tiff_library.c
                            PROPERTIES COMPILE_DEFINITIONS CLRUNNER_LIBTIFF="${tiff_soname}")
target_compile_options(runner PUBLIC ${sanitizer_flags})
target_link_options(runner PUBLIC ${sanitizer_flags})
target_link_libraries(runner PUBLIC PkgConfig::LIBRARIES Threads::Threads m ${CMAKE_DL_LIBS})
# These make a buffer's first contents, in loops that should vectorise. No option changes a value.
set_source_files_properties(runner/expr/column.c runner/expr/expr_columns.c runner/engine/philox.c
                            runner/engine/contents.c
                            PROPERTIES COMPILE_OPTIONS "-O3;-fno-math-errno;-fno-trapping-math")
# VkFFT is 30,000 lines that print kernels, once. Optimised or sanitized, they take minutes to build.
target_include_directories(runner SYSTEM PRIVATE ${VKFFT_FOLDER})
set_source_files_properties(runner/device/fft_recipe.c
                            PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE;-fno-sanitize=all")
include(runner/library/kernels/embed.cmake)
include(runner/selftest/jobs/embed.cmake)

add_executable(clrunner runner/cli/main.c)
target_link_libraries(clrunner PRIVATE runner)
install(TARGETS clrunner)
option(CLRUNNER_CARRY_LIBTIFF "Install a copy of libtiff beside the program, for a wheel" OFF)
if(CLRUNNER_CARRY_LIBTIFF)
  install(FILES ${tiff_file} RENAME ${tiff_soname} TYPE BIN)
endif()

add_subdirectory(config)

pkg_check_modules(CMOCKA QUIET cmocka)
option(CLRUNNER_TESTS "Build the tests (needs cmocka)" ${CMOCKA_FOUND})
if(CLRUNNER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
