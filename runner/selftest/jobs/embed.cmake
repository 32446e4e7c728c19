# Turns the job files and kernels of this folder into selftest_jobs.inc: each one's name and text,
# for a C initialiser.
file(GLOB job_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.yaml ${CMAKE_CURRENT_LIST_DIR}/*.cl)
set(job_entries "")
foreach(job_file IN LISTS job_files)
  get_filename_component(job_name ${job_file} NAME)
  bytes_for_c(${job_file} job_bytes)
  string(APPEND job_entries "{\"${job_name}\", (const char[]){${job_bytes}}},\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/selftest_jobs.inc CONTENT "${job_entries}")
