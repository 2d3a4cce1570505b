#include "yarn/rest/bodies.h"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/base64.h"
#include "base/text.h"
#include "net/http/query.h"
#include "yarn/records/credentials.h"
#include "yarn/records/ids.h"

namespace heddle::rest {
namespace {

// YARN's own limits.
constexpr int kMostTags = 10;
constexpr std::size_t kLongestTag = 100;
constexpr std::size_t kLongestType = 20;

template <class Parse, class T>
Result<T> given_or(const Json& object, const char* key, const Parse& parse, T otherwise) {
  if (TRY(find_member(object, key)) == nullptr) return otherwise;
  return TRY(needed(object, key, parse));
}

template <class Number>
Result<Number> as_whole(const Json& value) {
  if (value.is_string()) {
    if (const auto number = parse_number<Number>(value.get_ref<const std::string&>())) {
      return *number;
    }
  }
  constexpr std::int64_t kMost =
      std::min<std::int64_t>(std::numeric_limits<Number>::max(), 9'000'000'000'000'000);
  return static_cast<Number>(TRY(as_integer(-kMost - 1, kMost)(value)));
}

Result<bool> as_flag(const Json& value) {
  if (value == "true" || value == "false") return value == "true";
  return as_bool(value);
}

using Visit = std::function<Result<>(const Json&)>;

// YARN writes a list as {"wrapper": {"name": [ITEM, ...]}}.
Result<> each_item(const Json& object, const char* wrapper, const char* name, const Visit& visit) {
  const auto visit_all = [&](const Json& items) -> Result<> {
    if (!items.is_array()) return visit(items);
    for (std::size_t at = 0; at < items.size(); ++at) {
      const Result<> visited = visit(items[at]);
      if (!visited) return fail(inside(compose("[{}]", at), visited.error()));
    }
    return {};
  };
  const auto unwrap = [&](const Json& wrapped) -> Result<> {
    if (!wrapped.is_object()) return visit_all(wrapped);
    if (TRY(find_member(wrapped, name)) != nullptr) return needed(wrapped, name, visit_all);
    if (wrapped.size() == wrapped.count(name)) return {};
    return invalid(compose("it has no '{}'", name), compose(R"(write {{"{}": [...]}})", name));
  };
  if (TRY(find_member(object, wrapper)) == nullptr) return {};
  return needed(object, wrapper, unwrap);
}

// And a map as a list of entries.
template <class Parse, class Take>
Result<> each_entry(const Json& object, const char* wrapper, const Parse& parse, const Take& take) {
  return each_item(object, wrapper, "entry", [&](const Json& entry) -> Result<> {
    const std::string key = TRY(needed(entry, "key", as_text));
    take(key, TRY(needed(entry, "value", parse)));
    return {};
  });
}

// Hadoop writes the kind that is safe in URLs, with no padding, and reads both.
Result<std::string> as_base64(const Json& value) {
  if (const std::optional<std::string> bytes = from_base64url(TRY(as_text(value)))) return *bytes;
  return invalid("this is not base64", "encode it");
}

Result<pb::TokenProto> as_token(const Json& value) {
  return yarn::parse_token_text(TRY(as_text(value)));
}

Result<std::string> as_credentials(const Json& object) {
  pb::CredentialsProto credentials;
  TRY(each_entry(object, "tokens", as_token,
                 [&](const std::string& alias, const pb::TokenProto& token) {
                   pb::CredentialsKVProto& entry = *credentials.add_tokens();
                   entry.set_alias(alias);
                   *entry.mutable_token() = token;
                 }));
  TRY(each_entry(object, "secrets", as_base64,
                 [&](const std::string& alias, const std::string& secret) {
                   pb::CredentialsKVProto& entry = *credentials.add_secrets();
                   entry.set_alias(alias);
                   entry.set_secret(secret);
                 }));
  return yarn::write_credentials(credentials);
}

Result<> read_authority(std::string_view authority, pb::URLProto& url) {
  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
    url.set_user_info(TRY(percent_decode(authority.substr(0, at))));
    authority.remove_prefix(at + 1);
  }
  const std::size_t colon =
      authority.ends_with(']') ? std::string_view::npos : authority.rfind(':');
  if (!authority.empty()) url.set_host(std::string(authority.substr(0, colon)));
  if (colon == std::string_view::npos) return {};
  const auto port = parse_number<std::uint16_t>(authority.substr(colon + 1));
  if (!port) return invalid(quote(authority) + " has no valid port", "write HOST:PORT");
  url.set_port(*port);
  return {};
}

Result<pb::URLProto> as_url(const Json& value) {
  const std::string written = TRY(as_text(value));
  const std::size_t colon = written.find(":/");
  if (colon == std::string::npos || written.find('/') < colon ||
      written.find_first_of("?#") != std::string::npos) {
    return invalid(quote(written) + " is not a URL of a file, with no query",
                   "write one such as hdfs://namenode:8020/app.jar or file:///shared/app.jar");
  }
  pb::URLProto url;
  url.set_scheme(to_lower(written.substr(0, colon)));
  std::string_view rest = std::string_view(written).substr(colon + 1);
  if (rest.starts_with("//")) {
    const std::size_t slash = std::min(rest.find('/', 2), rest.size());
    TRY(read_authority(rest.substr(2, slash - 2), url));
    rest.remove_prefix(slash);
  }
  url.set_file(TRY(percent_decode(rest)));
  return url;
}

Result<pb::LocalResourceProto> as_local_resource(const Json& object) {
  const auto as_kind = [](const Json& value) -> Result<pb::LocalResourceTypeProto> {
    return static_cast<pb::LocalResourceTypeProto>(
        TRY(as_one_of(value, {"ARCHIVE", "FILE", "PATTERN"})) + 1);
  };
  const auto as_visibility = [](const Json& value) -> Result<std::int32_t> {
    return static_cast<std::int32_t>(TRY(as_one_of(value, {"PUBLIC", "PRIVATE", "APPLICATION"})) +
                                     1);
  };
  pb::LocalResourceProto resource;
  *resource.mutable_url() = TRY(needed(object, "resource", as_url));
  resource.set_kind(TRY(given_or(object, "type", as_kind, pb::FILE)));
  resource.set_visibility(TRY(given_or(object, "visibility", as_visibility, 3)));
  resource.set_size(TRY(given_or(object, "size", as_whole<std::int64_t>, std::int64_t{0})));
  resource.set_modified_ms(TRY(needed(object, "timestamp", as_whole<std::int64_t>)));
  return resource;
}

Result<pb::ContainerLaunchContextProto> as_launch_context(const Json& object) {
  pb::ContainerLaunchContextProto context;
  const auto add_to = [](google::protobuf::RepeatedPtrField<pb::Entry>* entries) {
    return [entries](const std::string& key, const std::string& value) {
      pb::Entry& entry = *entries->Add();
      entry.set_key(key);
      entry.set_value(value);
    };
  };
  TRY(each_item(object, "commands", "command", [&](const Json& value) -> Result<> {
    context.add_command(TRY(as_text(value)));
    return {};
  }));
  TRY(each_entry(object, "environment", as_text, add_to(context.mutable_environment())));
  TRY(each_entry(object, "service-data", as_base64, add_to(context.mutable_service_data())));
  TRY(each_entry(object, "local-resources", as_local_resource,
                 [&](const std::string& name, const pb::LocalResourceProto& resource) {
                   pb::StringLocalResourceMapProto& link = *context.add_links();
                   link.set_name(name);
                   *link.mutable_resource() = resource;
                 }));
  TRY(each_item(object, "application-acls", "entry", [&](const Json& entry) -> Result<> {
    const auto as_access = [](const Json& key) {
      return as_one_of(key, {"VIEW_APP", "MODIFY_APP"});
    };
    pb::ApplicationACLMapProto& acl = *context.add_acls();
    acl.set_access(TRY(needed(entry, "key", as_access)) == 0 ? pb::APPACCESS_VIEW_APP
                                                             : pb::APPACCESS_MODIFY_APP);
    acl.set_names(TRY(needed(entry, "value", as_text)));
    return {};
  }));
  context.set_credentials(
      TRY(given_or(object, "credentials", as_credentials, yarn::write_credentials({}))));
  return context;
}

Result<pb::ResourceProto> as_container_size(const Json& object) {
  pb::ResourceProto size;
  size.set_memory_mib(TRY(needed(object, "memory", as_whole<std::int64_t>)));
  size.set_vcores(TRY(given_or(object, "vCores", as_int32, 1)));
  TRY(each_item(object, "resourceInformations", "resourceInformation",
                [&](const Json& item) -> Result<> {
                  pb::ResourceInformationProto& named = *size.add_named();
                  named.set_name(TRY(needed(item, "name", as_text)));
                  named.set_amount(TRY(needed(item, "value", as_whole<std::int64_t>)));
                  named.set_unit(TRY(given_or(item, "units", as_text, std::string())));
                  return {};
                }));
  return size;
}

Result<> add_tag(pb::ApplicationSubmissionContextProto& submission, const Json& value) {
  const std::string tag = to_lower(TRY(as_text(value)));
  if (tag.size() > kLongestTag || submission.tags_size() == kMostTags) {
    return invalid(compose("an application may have {} tags of {} bytes", kMostTags, kLongestTag),
                   "give fewer or shorter ones");
  }
  if (std::ranges::count(submission.tags(), tag) == 0) submission.add_tags(tag);
  return {};
}

// YARN cuts a long one short.
Result<std::string> as_type(const Json& value) {
  std::string type = TRY(as_text(value)).substr(0, kLongestType);
  while (!is_utf8(type)) type.pop_back();
  return type;
}

}  // namespace

Result<std::string> as_text(const Json& value) {
  return value.is_number() || value.is_boolean() ? write_json(value) : as_bytes(value);
}

Result<std::int32_t> as_int32(const Json& value) { return as_whole<std::int32_t>(value); }

Result<const Json*> find_member(const Json& object, const char* key) {
  if (!object.is_object()) return mismatch(object, "an object", "write it in braces");
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

Result<pb::ApplicationSubmissionContextProto> read_submission(const Json& body) {
  const auto text = [&](const char* key) { return given_or(body, key, as_text, std::string()); };
  const auto as_id = [](const Json& value) -> Result<pb::ApplicationIdProto> {
    return parse_application_id(TRY(as_text(value)));
  };
  if (!TRY(text("reservation-id")).empty()) {
    return invalid("heddle has no reservations", "leave reservation-id out");
  }
  pb::ApplicationSubmissionContextProto submission;
  *submission.mutable_application() = TRY(needed(body, "application-id", as_id));
  *submission.mutable_master() = TRY(needed(body, "am-container-spec", as_launch_context));
  *submission.mutable_size() = TRY(needed(body, "resource", as_container_size));
  submission.set_name(TRY(text("application-name")));
  if (const std::string queue = TRY(text("queue")); !queue.empty()) submission.set_queue(queue);
  const std::string type = TRY(given_or(body, "application-type", as_type, std::string()));
  if (!type.empty()) submission.set_type(type);
  if (TRY(find_member(body, "priority")) != nullptr) {
    submission.mutable_priority()->set_value(TRY(needed(body, "priority", as_int32)));
  }
  submission.set_unmanaged(TRY(given_or(body, "unmanaged-AM", as_flag, false)));
  submission.set_cancels_tokens(TRY(given_or(body, "cancel-tokens-when-complete", as_flag, true)));
  submission.set_max_attempts(TRY(given_or(body, "max-app-attempts", as_int32, 0)));
  submission.set_keeps_containers(
      TRY(given_or(body, "keep-containers-across-application-attempts", as_flag, false)));
  submission.set_failure_window_ms(TRY(given_or(body, "attempt-failures-validity-interval",
                                                as_whole<std::int64_t>, std::int64_t{-1})));
  TRY(each_item(body, "application-tags", "tag", std::bind_front(add_tag, std::ref(submission))));
  submission.set_label(TRY(text("app-node-label-expression")));
  if (const std::string label = TRY(text("am-container-node-label-expression")); !label.empty()) {
    pb::ResourceRequestProto& ask = *submission.add_master_asks();
    ask.set_place(std::string(yarn::kAnywhere));
    ask.set_count(1);
    ask.set_label(label);
    *ask.mutable_size() = submission.size();
  }
  return submission;
}

}  // namespace heddle::rest
