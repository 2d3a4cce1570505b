#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>

#include "base/text.h"
#include "support/scratch.h"

namespace heddle::testing {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;
using ::testing::StartsWith;

// The error's text, or "accepted".
template <class T>
std::string refusal(const Result<T>& result) {
  return result ? "accepted" : describe(result.error());
}

}  // namespace heddle::testing
