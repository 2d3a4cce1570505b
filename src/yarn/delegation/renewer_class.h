#pragma once

#include <string_view>

namespace heddle::yarn {

// The class file of Renewer.java. cmake/JavaClasses.cmake writes the definition.
std::string_view renewer_class();

}  // namespace heddle::yarn
