#include <sys/stat.h>

#include "base/base64.h"
#include "core/lifecycle/access.h"
#include "os/files.h"
#include "support/child.h"
#include "support/unit/unit_test.h"
#include "yarn/ipc/frames.h"
#include "yarn/ipc/ipc_connection.h"
#include "yarn/ipc/tokens.h"
#include "yarn/localize/localizer.h"
#include "yarn/localize/sources.h"
#include "yarn/node/launch_script.h"
#include "yarn/node/resource_cache.h"
#include "yarn/records/credentials.h"
#include "yarn/records/ids.h"
#include "yarn/records/launch_checks.h"
#include "yarn/translate/reports.h"
#include "yarn/translate/requests.h"

namespace heddle::testing {
namespace {

namespace pb = yarn::pb;

pb::LocalResource resource_at(const std::string& path, pb::ResourceKind kind = pb::RESOURCE_FILE) {
  struct stat facts{};
  ::stat(path.c_str(), &facts);
  pb::LocalResource resource;
  resource.mutable_url()->set_scheme("file");
  resource.mutable_url()->set_file(path);
  resource.set_kind(kind);
  resource.set_modified_ms((facts.st_mtim.tv_sec * 1000) + (facts.st_mtim.tv_nsec / 1'000'000));
  return resource;
}

Result<yarn::CacheEntry> fetch_one(const yarn::ResourceCache& cache,
                                   const pb::LocalResource& resource) {
  yarn::Sources sources{pb::SourceSettings()};
  std::vector<yarn::CacheEntry> all;
  all.push_back(TRY(cache.lease(resource, "/")));
  TRY(yarn::fill_entries(all, sources));
  return std::move(all.at(0));
}

}  // namespace

TEST(YarnCredentials, ReadBackWithLongFieldsAndTrailingZeros) {
  pb::Credentials credentials;
  credentials.add_tokens()->mutable_token()->set_identifier(std::string(300, 'i'));
  credentials.add_secrets()->set_secret(std::string(200, 's'));
  const std::string file = yarn::write_credentials(credentials);
  EXPECT_THAT(to_hex(file), StartsWith("484454530001008e012c69"));
  EXPECT_EQ(yarn::write_credentials(must(yarn::parse_credentials(file + std::string(9, '\0')))),
            file);
  EXPECT_FALSE(yarn::parse_credentials(file.substr(0, 100)));
}

TEST(YarnTokens, ContainerTokenHoldsOnlyUnchangedAndOpensNoConnection) {
  const yarn::Site site{.key = "key"};
  const Job job{.spec = {.master = MasterSpec{}}};
  pb::Container container;
  container.mutable_id()->set_number(2);
  yarn::ContainerTokens(job).give(site, Time(), container);
  pb::Token token = container.token();
  EXPECT_EQ(yarn::verify_container_token(site, token)->container().number(), 2);
  EXPECT_NE(token.password(), yarn::password_for(site, token.identifier()));
  EXPECT_FALSE(yarn::verify_container_token({.key = "other"}, token));
  token.mutable_identifier()->back() = 3;
  EXPECT_FALSE(yarn::verify_container_token(site, token));
}

TEST(YarnTokens, LoginWithAWrongPasswordIsRefused) {
  const yarn::Site site{.key = "key"};
  yarn::TokenLogin login = must(yarn::TokenLogin::begin(site));
  const std::size_t start = login.challenge().find("nonce=\"") + 7;
  const std::string nonce =
      login.challenge().substr(start, login.challenge().find('"', start) - start);
  const std::string response = compose(
      R"(username="{}",realm="default",nonce="{}",nc=00000001,cnonce="c",digest-uri="/default",response={},qop=auth)",
      to_base64("identifier"), nonce, std::string(32, '0'));
  EXPECT_THAT(refusal(login.finish(response)), HasSubstr("not one that this daemon issued"));
}

TEST(YarnTrust, OnlyRootAndProxyUsersActForOthersAndOnlyRootForRoot) {
  const User livy{.name = "livy", .uid = 900};
  EXPECT_TRUE(check_may_impersonate({.uid = 0}, "ann", {}));
  EXPECT_TRUE(check_may_impersonate(livy, "ann", {"livy"}));
  EXPECT_FALSE(check_may_impersonate(livy, "ann", {}));
  EXPECT_TRUE(check_may_become(livy, {.uid = 1000}));
  EXPECT_FALSE(check_may_become(livy, {.uid = 0}));
}

TEST(YarnTrust, CallBeforeTheCallerIsKnownEndsTheConnection) {
  const yarn::Site site;
  const yarn::RpcHandler handler = [](const yarn::RpcCall&, const yarn::RpcReply&) -> Result<> {
    ADD_FAILURE() << "the call got through";
    return {};
  };
  yarn::IpcConnection::Step last;
  yarn::IpcConnection(site, handler, {.uid = 0})
      .on_frame(yarn::make_frame({"", "", ""}).substr(yarn::kLengthBytes),
                [&](yarn::IpcConnection::Step step) { last = std::move(step); });
  EXPECT_TRUE(last.hang_up);
}

TEST(YarnRequests, LinksMustStayInsideButMayHaveAnyScheme) {
  const auto check = [](const std::vector<std::string>& names, const char* scheme = "file") {
    pb::LaunchContext context;
    context.add_command("true");
    for (const std::string& name : names) {
      pb::Link& link = *context.add_links();
      link.set_name(name);
      link.mutable_resource()->mutable_url()->set_scheme(scheme);
    }
    return refusal(yarn::check_launch_context(context));
  };
  EXPECT_EQ(check({"a/b", "a/c", "d"}), "accepted");
  for (const char* const name : {"/etc/x", "../x", "a/../../x", "", "d/below"}) {
    EXPECT_THAT(check({"d", name}), HasSubstr("leaves the container's folder")) << name;
  }
  EXPECT_EQ(check({"a"}, "s3a"), "accepted");
  EXPECT_THAT(check({"a"}, ""), HasSubstr("has no valid URL"));
}

TEST(YarnRequests, AuxiliaryServicesAreRefusedOnAgentsAlone) {
  pb::LaunchContext context;
  context.add_command("true");
  context.add_service_data()->set_key("mapreduce_shuffle");
  EXPECT_EQ(refusal(yarn::check_launch_context(context)), "accepted");
  EXPECT_THAT(refusal(yarn::check_for_agent(context)), HasSubstr("node label 'nodemanager'"));
}

TEST(YarnRequests, NamedResourcesAreCheckedAndTellGroupsApart) {
  const pb::Resource largest = yarn::to_resource(4096, 4000, {{"gpu", 2}});
  EXPECT_EQ(largest.named(0).name(), "yarn.io/gpu");
  const auto group_for = [&](const NamedResources& named) {
    pb::Ask ask;
    *ask.mutable_size() = yarn::to_resource(1024, 1000, named);
    return yarn::to_group(ask, {}, largest);
  };
  EXPECT_THAT(must(group_for({{"gpu", 2}})).resources, ElementsAre(Pair("gpu", 2)));
  EXPECT_NE(must(group_for({{"gpu", 2}})).ask, must(group_for({})).ask);
  EXPECT_EQ(must(group_for({{"gpu", 0}})).ask, must(group_for({})).ask);
  EXPECT_THAT(refusal(group_for({{"gpu", 3}})),
              HasSubstr("3 of 'yarn.io/gpu' was asked for, but a node has 2"));
  EXPECT_THAT(refusal(group_for({{"tpu", 1}})), HasSubstr("no node has the resource 'tpu'"));
}

TEST(YarnRequests, SmallContainersAreRaisedAsFarAsANodeAllows) {
  const auto granted = [](std::int64_t asked_mib, std::int64_t node_mib) {
    pb::Ask ask;
    *ask.mutable_size() = yarn::to_resource(asked_mib, 1000);
    return must(yarn::to_group(ask, {}, yarn::to_resource(node_mib, 4000))).memory_mib;
  };
  EXPECT_EQ(granted(10, 4096), 512);
  EXPECT_EQ(granted(10, 256), 256);
  EXPECT_EQ(granted(896, 4096), 896);
}

TEST(YarnLaunchScript, OpensJavaOnlyWhereThatIsNeeded) {
  pb::LaunchContext context;
  context.add_command("java <ADD_OPENS> Main");
  EXPECT_THAT(yarn::launch_script(context, "", {}, true), HasSubstr("java --add-opens=java.base/"));
  EXPECT_THAT(yarn::launch_script(context, "", {}, false), HasSubstr("java  Main"));
}

TEST(YarnExitStatus, TellsPreemptionAndReleaseFromFailure) {
  const auto status = [](EndReason reason) {
    return yarn::exit_status_of(
        {.state = State::kFailed, .reason = reason, .outcome = {.signal = 9}});
  };
  EXPECT_EQ(status(EndReason::kPreempted), -102);
  EXPECT_EQ(status(EndReason::kCancelled), -100);
  EXPECT_EQ(status(EndReason::kNodeLost), -100);
  EXPECT_EQ(status(EndReason::kOutOfMemory), -104);
  EXPECT_EQ(status(EndReason::kExited), 137);
}

TEST(YarnLaunchScript, ExpandsAsYarnDoesWithVariablesInDependencyOrder) {
  pb::LaunchContext context;
  for (const auto& [name, value] : Environment{{"A", "{{Z}}<CPS>${M}"},
                                               {"M", "$Z/m"},
                                               {"Z", "z"},
                                               {"LOOP", "$LOOP."},
                                               {"USER", "root"}}) {
    pb::Entry& variable = *context.add_environment();
    variable.set_key(name);
    variable.set_value(value);
  }
  for (const char* const word : {"echo", "'{{A}}  $LOOP'", "<LOG_DIR>/out $USER"}) {
    context.add_command(word);
  }
  const std::string script = yarn::launch_script(context, "/logs", {{"USER", "ann"}});
  EXPECT_EQ(run({"bash", "-c", script}, {.env = {{"USER", "ann"}}}).out,
            "z:z/m  . /logs/out ann\n");
}

TEST(YarnCache, KeepsWhatIsInUseAndTrimsTheRest) {
  const Scratch scratch;
  const yarn::ResourceCache cache(scratch / "cache");
  const yarn::CacheEntry held = must(fetch_one(cache, resource_at(scratch.write("held", "12345"))));
  const std::string idle = must(fetch_one(cache, resource_at(scratch.write("idle", "12345")))).path;
  cache.trim(10);
  EXPECT_TRUE(exists(idle));
  cache.trim(0);
  EXPECT_FALSE(exists(idle));
  EXPECT_EQ(must(read_file(held.path)), "12345");

  pb::LocalResource stale = resource_at(scratch / "idle");
  stale.set_modified_ms(1);
  EXPECT_THAT(refusal(fetch_one(cache, stale)), HasSubstr("has changed since"));
}

TEST(YarnCache, RefusesArchiveMembersThatLeaveTheFolder) {
  const Scratch scratch;
  const char* const make =
      "mkdir outside; echo x > file; ln -s $PWD/outside link; tar czf good.tgz file link;"
      "tar -P -cf up.tar --transform 's|^|../|' file; tar -P -cf absolute.tar --transform "
      "\"s|^|$PWD/outside/|\" file;"
      "tar -cf through.tar link; tar -rf through.tar --transform 's|^|link/|' file";
  ASSERT_EQ(run({"sh", "-ec", make}, {.folder = scratch.path()}).status, 0);
  const yarn::ResourceCache cache(scratch / "cache");
  EXPECT_EQ(
      must(read_file(
          must(fetch_one(cache, resource_at(scratch / "good.tgz", pb::RESOURCE_ARCHIVE))).path +
          "/file")),
      "x\n");
  for (const char* const name : {"up.tar", "absolute.tar", "through.tar"}) {
    EXPECT_THAT(refusal(fetch_one(cache, resource_at(scratch / name, pb::RESOURCE_ARCHIVE))),
                HasSubstr("cannot unpack"))
        << name;
  }
  EXPECT_THAT(list_folder(scratch / "outside"), IsEmpty());
  EXPECT_EQ(::chdir("/"), 0);
}

TEST(YarnIds, AreTheirAskersAlone) {
  yarn::ApplicationIds ids;
  const pb::ApplicationId anns = ids.issue({.uid = 1}, Time(5ms));
  EXPECT_EQ(yarn::to_text(anns), "application_5_0001");
  EXPECT_EQ(yarn::to_text(ids.issue({.uid = 2}, Time(5ms))), "application_6_0001");
  EXPECT_TRUE(ids.may_use({.uid = 1}, anns));
  EXPECT_FALSE(ids.may_use({.uid = 2}, anns));
}

TEST(YarnIds, OfATermStayInItsRangeWhateverTheClockSays) {
  yarn::ApplicationIds ids(700);
  EXPECT_EQ(yarn::to_text(ids.issue({.uid = 1}, Time(9000ms))), "application_700_0001");
  EXPECT_EQ(yarn::to_text(ids.issue({.uid = 2}, Time(5ms))), "application_701_0001");
}

TEST(YarnRequests, TimesCountTheirZone) {
  EXPECT_EQ(must(yarn::parse_time("1970-01-01T01:00:07.250+0100")), Time(7s));
  EXPECT_FALSE(yarn::parse_time("tomorrow"));
}

}  // namespace heddle::testing
