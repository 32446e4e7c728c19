# Run by CPack on the staged files: where Debian's layout differs from a plain installation's.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

set(etc ${CPACK_TEMPORARY_DIRECTORY}/etc/clrunner)
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)

file(MAKE_DIRECTORY ${etc}/watch ${etc}/jobs)
file(RENAME ${share}/clrunner/clrunner.yaml ${etc}/clrunner.yaml)
file(RENAME ${share}/doc/clrunner/LICENSE ${share}/doc/clrunner/copyright)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
execute_process(COMMAND gzip -9n ${share}/man/man1/clrunner.1 COMMAND_ERROR_IS_FATAL ANY)
# Whatever the builder's umask.
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
