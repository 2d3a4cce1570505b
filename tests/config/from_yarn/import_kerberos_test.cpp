#include "config/from_yarn/imported.h"

namespace heddle::testing {
namespace {

std::string secure_core(std::string_view more = "") {
  return hadoop_xml(compose("hadoop.security.authentication=Kerberos\n{}", more));
}

std::string secure_yarn(std::string_view more = "") {
  return hadoop_xml(compose(R"(yarn.resourcemanager.principal=rm/_HOST@HOME.COM
                               yarn.resourcemanager.keytab=/keys/rm.keytab
                               {})",
                            more));
}

}  // namespace

TEST(ImportKerberos, TakesPrincipalsKeytabsRulesAndLifetimes) {
  const Import site(secure_core(R"(
      hadoop.rpc.protection=PRIVACY, integrity
      hadoop.security.auth_to_local=RULE:[2:$1@$0](rm@.*\.COM)s/.*/yarn/ RULE:[1:$1]/L DEFAULT
      hadoop.http.authentication.type=kerberos
      hadoop.http.authentication.kerberos.keytab=/keys/http.keytab)"),
                    secure_yarn(R"(yarn.resourcemanager.hostname=head1
      yarn.nodemanager.principal=nm/_HOST@HOME.COM
      yarn.resourcemanager.delegation.token.renew-interval=3600000
      yarn.resourcemanager.delegation.token.max-lifetime=7200000)"));
  EXPECT_EQ(site.config.kerberos,
            (KerberosSettings{.principal = "rm/_HOST@HOME.COM",
                              .keytab = "/keys/rm.keytab",
                              .http_keytab = "/keys/http.keytab",
                              .node_manager_principal = "nm/_HOST@HOME.COM",
                              .protection = {RpcProtection::kPrivacy, RpcProtection::kIntegrity},
                              .auth_to_local = {R"(RULE:[2:$1@$0](rm@.*\.COM)s/.*/yarn/)",
                                                "RULE:[1:$1]/L", "DEFAULT"},
                              .token_renew_interval = 1h,
                              .token_max_lifetime = 2h}));
  EXPECT_THAT(site.toml, ::testing::Not(HasSubstr("trusted_networks")));
  EXPECT_EQ(site.said_of("authentication"), "");
}

TEST(ImportKerberos, ServiceAclsCountOnlyWithAuthorizationOn) {
  const std::string policy = hadoop_xml(R"(
      security.service.authorization.default.acl=yarn ops
      security.applicationclient.protocol.acl=*
      security.applicationclient.protocol.acl.blocked=eve
      security.applicationclient.protocol.hosts=10.0.0.0/8
      security.applicationmaster.protocol.acl=*
      security.resourcetracker.protocol.acl=nm
      security.containermanagement.protocol.acl=*)");
  const Import site(secure_core("hadoop.security.authorization=true"), secure_yarn(), policy);
  const std::map<RpcService, ServiceAcl> expected{
      {RpcService::kClient, {.blocked = {.users = {"eve"}}}},
      {RpcService::kAdmin, {.allowed = {.users = {"yarn"}, .groups = {"ops"}}}},
      {RpcService::kTracker, {.allowed = {.users = {"nm"}}}}};
  EXPECT_EQ(site.config.kerberos.value().service_acls, expected);
  EXPECT_THAT(site.said_of("protocol.hosts"), HasSubstr("dropped: service ACLs name no machines"));

  EXPECT_THAT(Import(secure_core(), secure_yarn(), policy).config.kerberos.value().service_acls,
              IsEmpty());
  EXPECT_THAT(Import(secure_core("hadoop.security.authorization=true"), secure_yarn())
                  .said_of("authorization"),
              HasSubstr("add hadoop-policy.xml"));
}

TEST(ImportKerberos, SaysWhenSparksShuffleWillWantASecretThatItDidNot) {
  const std::string service = R"(yarn.nodemanager.aux-services=spark_shuffle
      yarn.nodemanager.aux-services.spark_shuffle.classpath=/opt/spark/yarn/*
  )";
  EXPECT_THAT(Import(secure_core(), secure_yarn(service)).said_of("aux-services"),
              HasSubstr("set spark.authenticate to true"));
  const Import decided(secure_core(), secure_yarn(service + "spark.authenticate=false"));
  EXPECT_EQ(decided.said_of("aux-services"), "");
  EXPECT_EQ(decided.config.yarn.services.at("spark_shuffle").settings.at("spark.authenticate"),
            "false");
}

TEST(ImportKerberos, ASecureSiteNeverComesOutOpenUnsaid) {
  EXPECT_THAT(refusal(try_import({secure_core()})), HasSubstr("yarn.resourcemanager.principal"));
  const Import half(secure_yarn());
  EXPECT_FALSE(half.config.kerberos);
  EXPECT_THAT(half.said_of("principal"), HasSubstr("add core-site.xml"));
  for (const char* const line :
       {"hadoop.rpc.protection=secrecy", "hadoop.security.auth_to_local=RULE:[1:$2]",
        "hadoop.security.auth_to_local=RULES"}) {
    EXPECT_THAT(refusal(try_import({secure_core(line), secure_yarn()})),
                StartsWith("/nowhere/1.xml:2"));
  }
}

}  // namespace heddle::testing
