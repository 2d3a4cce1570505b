#include "yarn/rest/reply.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace heddle::rest {
namespace {

constexpr std::string_view kDeclaration =
    R"(<?xml version="1.0" encoding="UTF-8" standalone="yes"?>)";
constexpr std::string_view kReplacement = "\xef\xbf\xbd";

// XML 1.0 has no way at all to write most control characters, or U+FFFE and U+FFFF.
std::string xml_text(const std::string& given) {
  const std::string text = is_utf8(given) ? given : printable(given);
  std::string written;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
    const std::string_view rest = std::string_view(text).substr(at);
    if (next == '<' || next == '>' || next == '&' || next == '\r') {
      written += compose("&#{};", int{next});
    } else if (static_cast<unsigned char>(next) < ' ' && next != '\n' && next != '\t') {
      written += kReplacement;
    } else if (rest.starts_with("\xef\xbf\xbe") || rest.starts_with("\xef\xbf\xbf")) {
      written += kReplacement;
      at += 2;
    } else {
      written += next;
    }
  }
  return written;
}

// A list stands for one element for each of its items.
void add_element(std::string& xml, std::string_view name, const Json& value) {
  if (value.is_array()) {
    for (const Json& item : value) add_element(xml, name, item);
    return;
  }
  xml.append("<").append(name);
  // In these two, `type` names the Java class.
  const bool has_class = (name == "schedulerInfo" || name == "queue") && value.contains("type");
  if (has_class) {
    xml += compose(R"( xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:type={})",
                   write_json(value["type"]));
  }
  xml += '>';
  if (value.is_object()) {
    for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) {
      if (!has_class || key != "type") add_element(xml, key, member);
    }
  } else {
    xml += value.is_string() ? xml_text(value.get_ref<const std::string&>()) : write_json(value);
  }
  xml.append("</").append(name).append(">");
}

std::string to_element(std::string_view name, const Json& value) {
  std::string xml;
  add_element(xml, name, value);
  return xml;
}

std::string_view class_for(unsigned status) {
  switch (status) {
    case 401: return "org.apache.hadoop.security.authorize.AuthorizationException";
    case 403: return "org.apache.hadoop.yarn.webapp.ForbiddenException";
    case 404: return "org.apache.hadoop.yarn.webapp.NotFoundException";
    case 503: return yarn::kRetriable;
    default: break;
  }
  return status < 500 ? "org.apache.hadoop.yarn.webapp.BadRequestException"
                      : "org.apache.hadoop.yarn.exceptions.YarnRuntimeException";
}

}  // namespace

Format format_for(std::string_view accept) {
  double json = 0;
  double xml = 0;
  std::string ranges = to_lower(accept);
  std::erase(ranges, ' ');
  for (const std::string_view range : split(ranges, ',')) {
    const std::string_view type = range.substr(0, range.find(';'));
    double liking = 1;
    for (const std::string_view part : split(range, ';')) {
      if (part.starts_with("q=")) liking = parse_number<double>(part.substr(2)).value_or(0);
    }
    if (type == "application/json") json = liking;
    if (type == "application/xml" || type == "text/xml") xml = std::max(xml, liking);
  }
  return xml > json ? Format::kXml : Format::kJson;
}

Subscription Reply::named(std::string_view name, const Json& value) const {
  send(format_ == Format::kXml ? to_element(name, value)
                               : compose(R"({{"{}":{}}})", name, write_json(value)));
  return nullptr;
}

Subscription Reply::bare(std::string_view name, const Json& value, unsigned status,
                         std::string location) const {
  send(item(name, value), status, std::move(location));
  return nullptr;
}

Subscription Reply::empty(unsigned status, std::string location) const {
  respond_({.status = status, .location = std::move(location)});
  return nullptr;
}

std::string Reply::item(std::string_view name, const Json& value) const {
  return format_ == Format::kXml ? to_element(name, value) : write_json(value);
}

void Reply::list(std::string_view name, std::string_view item_name,
                 const std::vector<std::string_view>& items) const {
  if (items.empty()) {
    named(name, Json::object());
  } else if (format_ == Format::kXml) {
    send(compose("<{0}>{1}</{0}>", name, join(items, "")));
  } else {
    send(compose(R"({{"{}":{{"{}":[{}]}}}})", name, item_name, join(items, ",")));
  }
}

void Reply::error(const Error& error) const {
  // YARN has no 409.
  const unsigned status = error.code == ErrorCode::kConflict ? 400 : status_of(error.code);
  this->error(status, class_for(status), describe(error));
}

void Reply::error(const yarn::Thrown& thrown) const {
  unsigned status = 400;
  if (thrown.java_class.ends_with("AccessControlException")) status = 403;
  if (thrown.java_class.ends_with("NotFoundException")) status = 404;
  if (thrown.java_class == yarn::kRetriable) status = 503;
  error(status, class_for(status), thrown.message);
}

void Reply::error(unsigned status, std::string_view java_class, const std::string& message) const {
  const Json exception{{"exception", java_class.substr(java_class.rfind('.') + 1)},
                       {"message", message},
                       {"javaClassName", java_class}};
  send(format_ == Format::kXml ? to_element("RemoteException", exception)
                               : write_json({{"RemoteException", exception}}),
       status);
}

void Reply::send(std::string body, unsigned status, std::string location) const {
  const bool is_xml = format_ == Format::kXml;
  if (is_xml) body.insert(0, kDeclaration);
  respond_({.status = status,
            .body = std::move(body),
            .content_type =
                is_xml ? "application/xml; charset=utf-8" : "application/json; charset=utf-8",
            .location = std::move(location)});
}

}  // namespace heddle::rest
