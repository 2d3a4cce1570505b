#pragma once

#include <dlfcn.h>

#include "base/error.h"

namespace heddle {

// A shared library that is loaded on first use, so that the CLI and an idle daemon do not pay for
// it.
class Library {
 public:
  explicit Library(const char* file) : file_(file), handle_(::dlopen(file, RTLD_NOW)) {}

  // Call before any function.
  [[nodiscard]] Result<> check() const {
    if (handle_ != nullptr) return {};
    return fail({.code = ErrorCode::kSystem,
                 .place = file_,
                 .cause = "the library cannot be loaded",
                 .remedy = "install its package, and restart heddle"});
  }

  template <class Function>
  Function* find(const char* name) const {
    void* const address = handle_ == nullptr ? nullptr : ::dlsym(handle_, name);
    ensure(address != nullptr, "a library has the functions of its header");
    return reinterpret_cast<Function*>(address);
  }

 private:
  const char* file_;
  void* handle_;
};

}  // namespace heddle

// The library's function, with the type that its header declares.
#define FROM(library, function) (library).find<decltype(function)>(#function)
