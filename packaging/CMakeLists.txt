# What `cmake --install` installs, and the Debian package.

include(GNUInstallDirs)

function(install_generated what name folder)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${file} COMMAND heddle generate ${what} > ${file} DEPENDS heddle)
  set_property(TARGET installables APPEND PROPERTY SOURCES ${file})
  install(FILES ${file} DESTINATION ${folder})
endfunction()

add_custom_target(installables ALL DEPENDS heddled)
install_generated(man heddle.1 ${CMAKE_INSTALL_MANDIR}/man1)
install_generated(bash heddle.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install_generated(zsh _heddle ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install_generated(fish heddle.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

install(TARGETS heddle heddled)
install(DIRECTORY systemd/ DESTINATION lib/systemd/system)
install(FILES ../README.md ../CONTRIBUTING.md ../CHANGELOG.md heddle.toml DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(DIRECTORY ../docs ../examples ../monitoring DESTINATION ${CMAKE_INSTALL_DOCDIR})

# Only the package writes outside its prefix.
install(FILES heddle.toml DESTINATION /etc/heddle COMPONENT etc EXCLUDE_FROM_ALL)
install(FILES environment DESTINATION /etc/default RENAME heddle COMPONENT etc EXCLUDE_FROM_ALL)

set_property(DIRECTORY PROPERTY CMAKE_CONFIGURE_DEPENDS ../src/base/version.h)
file(STRINGS ../src/base/version.h version_line REGEX kVersion)
string(REGEX MATCH "[0-9]+\\.[0-9.]+" CPACK_PACKAGE_VERSION "${version_line}")
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The heddle project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "cluster resource manager that also speaks YARN")
set(CPACK_PACKAGE_DESCRIPTION "heddle shares machines among many users' jobs: plain commands, and
unmodified Spark through YARN's protocols.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
                                                GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libsasl2-modules)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "default-jre-headless, etcd-server")
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/*)
include(CPack)
