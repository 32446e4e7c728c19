# What is installed beside the program, and the packages.

set(shared ${CMAKE_INSTALL_DATADIR}/clrunner)

file(GLOB examples CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/jobs/*/jobs.yaml)
list(TRANSFORM examples REPLACE "/jobs\\.yaml$" "")
install(DIRECTORY ${examples} DESTINATION ${shared}/examples
        REGEX "/jobs/[^/]+/(results|__pycache__)$" EXCLUDE)
# `clrunner init` finds the examples here before anything is installed.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/jobs ${PROJECT_BINARY_DIR}/examples SYMBOLIC)

file(GLOB schemas CONFIGURE_DEPENDS *.schema.json)
install(FILES ${schemas} clrunner.yaml DESTINATION ${shared})
install(FILES ../README.md ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
configure_file(clrunner.1.in clrunner.1 @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/clrunner.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completions/clrunner.bash RENAME clrunner
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completions/_clrunner DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

# Units. They name the program without a path, so the same files serve /usr and /usr/local.

file(READ systemd/supervision.in supervision)
string(STRIP "${supervision}" supervision)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS systemd/supervision.in)

set(description "OpenCL simulation %i")
set(source "/etc/clrunner/jobs/%i/jobs.yaml")
set(folder "jobs/%i")
set(reload "")
configure_file(systemd/system.service.in system/clrunner@.service @ONLY)

set(description "OpenCL simulations in /etc/clrunner/watch")
set(source "--watch /etc/clrunner/watch")
set(folder "watch")
set(reload "\nExecReload=/bin/sh -c 'kill -HUP $MAINPID'")
configure_file(systemd/system.service.in system/clrunner.service @ONLY)
configure_file(systemd/user.service.in user/clrunner.service @ONLY)
configure_file(systemd/clrunner.slice system/clrunner.slice COPYONLY)

install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/system DESTINATION lib/systemd)
# systemd looks in share/ under every prefix, ~/.local included.
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/user DESTINATION share/systemd)
install(FILES systemd/sysusers.conf RENAME clrunner.conf DESTINATION lib/sysusers.d)

# Packages.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_VENDOR "The clrunner authors")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_PACKAGE_DESCRIPTION
    "Runs your own OpenCL kernels inside a memory budget, keeps checkpoints,
and resumes after any stop. Comes with systemd units and examples.")
set(CPACK_PACKAGE_FILE_NAME clrunner-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/packaging/debian_layout.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd | opencl-icd, ${tiff_package} (>= 4.5)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS oclgrind)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA packaging/deb/*)
include(CPack)
