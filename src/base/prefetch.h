#pragma once

// Hints that memory will soon be read. On a large cluster most of a round's time goes to waiting
// for records that are in no cache, and those that are asked for together arrive together. A hint
// never changes a result.

#include <cstddef>
#include <iterator>
#include <optional>

namespace heddle {

constexpr std::size_t kCacheLine = 64;

[[gnu::always_inline]] inline void prefetch_bytes(const void* start, std::size_t size) {
  if (size == 0) return;
  const char* const first = static_cast<const char*>(start);
  for (std::size_t at = 0; at < size; at += kCacheLine) __builtin_prefetch(first + at);
  __builtin_prefetch(first + size - 1);
  // Without this, g++ finds that a function which only prefetches has no effect, and drops its
  // calls.
  asm volatile("");
}

template <class Object>
void prefetch(const Object& object) {
  prefetch_bytes(&object, sizeof(Object));
}

// Whether it has a value, which is kept at its far end.
template <class Value>
void prefetch_flag(const std::optional<Value>& value) {
  prefetch_bytes(reinterpret_cast<const char*>(&value) + sizeof(Value), 1);
}

// These two take members of one object: from `first` up to but not including `end`.
std::size_t bytes_between(const auto& first, const auto& end) {
  return static_cast<std::size_t>(reinterpret_cast<const char*>(&end) -
                                  reinterpret_cast<const char*>(&first));
}
void prefetch_between(const auto& first, const auto& end) {
  prefetch_bytes(&first, bytes_between(first, end));
}

// Calls `visit` with each item in order. Each of `hints` is called with the item some steps before
// that, in the order in which they are given, so that one may read what an earlier one asked for.
// A single item gets no hints, since there is nothing to do while they arrive.
template <class Items, class Visit, class... Hints>
void for_each_ahead(const Items& items, const Visit& visit, const Hints&... hints) {
  constexpr std::ptrdiff_t kLead = 4;
  constexpr auto kFarthest = kLead * static_cast<std::ptrdiff_t>(sizeof...(Hints));
  const std::ptrdiff_t count = std::ssize(items);
  if (count <= 1) {
    if (count == 1) visit(items[0]);
    return;
  }
  for (std::ptrdiff_t step = 0; step < count + kFarthest; ++step) {
    std::ptrdiff_t at = step;
    const auto call = [&](const auto& stage) {
      if (at >= 0 && at < count) stage(items[static_cast<std::size_t>(at)]);
      at -= kLead;
    };
    (call(hints), ...);
    call(visit);
  }
}

}  // namespace heddle
