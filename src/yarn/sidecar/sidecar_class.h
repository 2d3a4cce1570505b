#pragma once

#include <string_view>

namespace heddle::yarn {

// The class file of Sidecar.java. cmake/JavaClasses.cmake writes the definition.
std::string_view sidecar_class();

}  // namespace heddle::yarn
