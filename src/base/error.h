#pragma once

#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>
#include <tl/expected.hpp>
#include <utility>

namespace heddle {

enum class ErrorCode : std::uint8_t {
  kInvalid,
  kTooLarge,
  kUnauthenticated,
  kForbidden,
  kNotFound,
  kConflict,
  kNoSpace,
  kUnavailable,
  kSystem,
};

struct Error {
  ErrorCode code = ErrorCode::kInvalid;
  std::string place;  // A file and line, a flag, a key or a path. May be empty.
  std::string cause;
  std::string remedy;
};

// "place: cause; remedy" on one line.
std::string describe(const Error& error);

template <class T = void>
class [[nodiscard]] Result : public tl::expected<T, Error> {
 public:
  using tl::expected<T, Error>::expected;
};

inline tl::unexpected<Error> fail(Error error) { return tl::unexpected<Error>(std::move(error)); }

// A failure with no place, by its code: `return conflict("the job has ended", "submit it again")`.
template <ErrorCode kCode>
tl::unexpected<Error> fail_as(std::string cause, std::string remedy) {
  return fail({.code = kCode, .cause = std::move(cause), .remedy = std::move(remedy)});
}
constexpr auto invalid = fail_as<ErrorCode::kInvalid>;
constexpr auto conflict = fail_as<ErrorCode::kConflict>;
constexpr auto forbidden = fail_as<ErrorCode::kForbidden>;
constexpr auto unavailable = fail_as<ErrorCode::kUnavailable>;
constexpr auto not_found = fail_as<ErrorCode::kNotFound>;
constexpr auto too_large = fail_as<ErrorCode::kTooLarge>;
constexpr auto unauthenticated = fail_as<ErrorCode::kUnauthenticated>;

[[noreturn]] void abort_for(std::string_view invariant, std::source_location where);

// Stops the process, in release builds too: tasks outlive it, and the store holds the truth.
inline void ensure(bool holds, std::string_view invariant,
                   std::source_location where = std::source_location::current()) {
  if (!holds) abort_for(invariant, where);
}

template <class T>
T take_value(Result<T>&& result) {
  return *std::move(result);
}
inline void take_value(Result<>&& /*result*/) {}

}  // namespace heddle

// Yields a Result's value, or returns its error from the enclosing function.
#define TRY(...) HEDDLE_TRY_NUMBERED(__COUNTER__, __VA_ARGS__)
#define HEDDLE_TRY_NUMBERED(number, ...) HEDDLE_TRY_PASTED(number, __VA_ARGS__)
#define HEDDLE_TRY_PASTED(number, ...)                                             \
  __extension__({                                                                  \
    auto tried_##number = (__VA_ARGS__);                                           \
    if (!tried_##number) return ::heddle::fail(std::move(tried_##number.error())); \
    ::heddle::take_value(std::move(tried_##number));                               \
  })
