#pragma once

// Requests' bodies, read as leniently as YARN reads them: an unknown key is passed over, null is as
// good as nothing, a number may be in quotes, and one item stands for a list of one.

#include <cstdint>
#include <string>

#include "codec/fields.h"
#include "yarn/rest/target.h"

namespace heddle::rest {

Result<std::string> as_text(const Json& value);
Result<std::int32_t> as_int32(const Json& value);
// Null if the object has no such member.
Result<const Json*> find_member(const Json& object, const char* key);

template <class Parse>
auto needed(const Json& object, const char* key, const Parse& parse) -> decltype(parse(object)) {
  const Json* const value = TRY(find_member(object, key));
  if (value == nullptr) return fail({.place = key, .cause = "it is missing", .remedy = "give it"});
  auto parsed = parse(*value);
  if (!parsed) return fail(inside(key, parsed.error()));
  return parsed;
}

// Only its form is checked here.
Result<pb::ApplicationSubmissionContextProto> read_submission(const Json& body);

}  // namespace heddle::rest
