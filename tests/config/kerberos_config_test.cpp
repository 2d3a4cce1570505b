#include "config/daemon_config.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

Result<DaemonConfig> config_with_kerberos(std::string_view more) {
  return parse_daemon_config(
      compose("[kerberos]\nprincipal = 'rm/_HOST@R'\nkeytab = '/rm.keytab'\n{}\n", more), "c.toml");
}

TEST(KerberosConfig, BadRulesAreRefusedWithTheirLine) {
  EXPECT_THAT(refusal(config_with_kerberos("auth_to_local = ['DEFAULT', 'RULE:[1:$3]']")),
              ::testing::AllOf(StartsWith("c.toml:4"), HasSubstr("RULE:[1:$3]")));
  EXPECT_THAT(refusal(config_with_kerberos("auth_to_local = []")), HasSubstr("nobody can log in"));
}

TEST(KerberosConfig, SettingsThatItMakesVoidAreWarnedOf) {
  EXPECT_THAT(warn_of_config(must(config_with_kerberos("[yarn]\nrest_port = 8089"))), IsEmpty());
  EXPECT_THAT(warn_of_config(must(config_with_kerberos(R"(protection = "privacy"
      [yarn]
      trusted_networks = ["10.0.0.0/8"]
      open_rest = true
      rest_port = 8089)"))),
              ElementsAre(StartsWith("trusted_networks"), StartsWith("open_rest"),
                          StartsWith("rest_port")));
}

TEST(KerberosConfig, AReloadChangesOnlyItsServiceAcls) {
  const DaemonConfig secure = must(config_with_kerberos(""));
  EXPECT_TRUE(check_reloadable(
      secure, must(config_with_kerberos("service_acls.client.blocked = ['eve']"))));
  EXPECT_FALSE(check_reloadable(secure, must(config_with_kerberos("protection = 'privacy'"))));
  EXPECT_THAT(refusal(check_reloadable(secure, {})), HasSubstr("kerberos"));
  EXPECT_THAT(refusal(check_reloadable({}, secure)), HasSubstr("kerberos"));
}

}  // namespace
}  // namespace heddle::testing
