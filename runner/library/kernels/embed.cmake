# Sets the variable `out` to a file's bytes and a NUL, as a list for a C initialiser.
function(bytes_for_c path out)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  set(${out} "${bytes}0" PARENT_SCOPE)
endfunction()

# Turns each kernel of this folder, and each header in source/, into NAME.cl.inc.
file(GLOB kernel_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cl
     ${PROJECT_SOURCE_DIR}/runner/source/*.cl)
foreach(kernel_file IN LISTS kernel_files)
  get_filename_component(kernel_name ${kernel_file} NAME)
  bytes_for_c(${kernel_file} kernel_bytes)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${kernel_name}.inc
       CONTENT "${kernel_bytes}\n")
endforeach()
target_include_directories(runner PRIVATE ${PROJECT_BINARY_DIR}/embedded)
