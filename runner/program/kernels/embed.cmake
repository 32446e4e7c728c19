# Turns each kernel of this folder into NAME.cl.inc, a list of bytes for a C initialiser.
file(GLOB kernel_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cl)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_files})
foreach(kernel_file IN LISTS kernel_files)
  get_filename_component(kernel_name ${kernel_file} NAME)
  file(READ ${kernel_file} kernel_bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," kernel_bytes "${kernel_bytes}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${kernel_name}.inc
       CONTENT "${kernel_bytes}0\n")
endforeach()
target_include_directories(runner PRIVATE ${PROJECT_BINARY_DIR}/embedded)
