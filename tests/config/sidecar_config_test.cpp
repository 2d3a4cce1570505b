// Auxiliary services and local dirs, in TOML and from Hadoop's XML.

#include "config/sidecar_config.h"

#include "config/daemon_config.h"
#include "config/from_yarn/imported.h"

namespace heddle::testing {

TEST(ServiceConfig, ServicesAreToldOfKerberos) {
  const std::string text =
      "kerberos = { principal = 'rm/a', keytab = '/k' }\n[yarn.services.spark_shuffle]";
  EXPECT_THAT(must(parse_daemon_config(text, "f")).yarn.services.at("spark_shuffle").settings,
              ElementsAre(Pair("hadoop.security.authentication", "kerberos")));
}

TEST(ServiceConfig, KnownNamesNeedNoClass) {
  const YarnConfig yarn = must(parse_daemon_config(R"(
    [yarn]
    local_dirs = ["/a/", "/b", "/a"]
    [yarn.services.mapreduce_shuffle]
    [yarn.services.spark_shuffle]
    port = 7338
    settings = { "spark.authenticate" = true })",
                                                   "f"))
                              .yarn;
  EXPECT_THAT(yarn.local_dirs, ElementsAre("/a", "/b"));
  EXPECT_EQ(yarn.services.at("mapreduce_shuffle").java_class,
            "org.apache.hadoop.mapred.ShuffleHandler");
  EXPECT_EQ(yarn.services.at("spark_shuffle").port, 7338);
  EXPECT_THAT(yarn.services.at("spark_shuffle").settings,
              ElementsAre(Pair("spark.authenticate", "true")));
}

TEST(ServiceConfig, MistakesAreNamed) {
  for (const auto& [text, told] : std::map<std::string, std::string>{
           {"[yarn.services.mapreduce]", "does not know this service's class"},
           {"[yarn.services.'a.b']\nclass = 'C'", "cannot be a service's name"},
           {"[yarn.services.own]\nclass = 'C'\nport = 1", "how this class is given its port"},
           {"[yarn.services.spark_shuffle]\nsettings.spark.x = 1", "a single value"},
           {"[yarn.sidecar]\nclasspath = ['/a:/b']", "list each path on its own"},
           {"[yarn]\nlocal_dirs = ['/a,/b']", "list each path on its own"},
           {"[yarn]\nlocal_dirs = ['/']", "the root"}}) {
    EXPECT_THAT(refusal(parse_daemon_config(text, "f")), HasSubstr(told)) << text;
  }
}

TEST(ServiceConfig, ComesFromYarnSite) {
  const Import site(hadoop_xml(R"(
    yarn.nodemanager.local-dirs=/d1/yarn, file:///d2/yarn, here
    yarn.nodemanager.aux-services=mapreduce_shuffle,spark3,unknown
    yarn.nodemanager.aux-services.spark3.class=org.apache.spark.network.yarn.YarnShuffleService
    yarn.nodemanager.aux-services.spark3.classpath=/spark/yarn/*:/spark/conf
    mapreduce.shuffle.port=13000
    spark.shuffle.service.port=7447
    spark.shuffle.io.serverThreads=4
    spark.authenticate=true)"));
  const YarnConfig& yarn = site.config.yarn;
  EXPECT_THAT(yarn.local_dirs, ElementsAre("/d1/yarn", "/d2/yarn"));
  EXPECT_THAT(site.said_of("local-dirs"), HasSubstr("'here' is left out"));
  EXPECT_THAT(site.said_of("aux-services"), HasSubstr("'unknown' is left out"));
  ASSERT_EQ(yarn.services.size(), 2U);
  EXPECT_EQ(yarn.services.at("mapreduce_shuffle").port, 13000);
  const ServiceConfig& spark = yarn.services.at("spark3");
  EXPECT_EQ(spark.port, 7447);
  EXPECT_THAT(spark.classpath, ElementsAre("/spark/yarn/*", "/spark/conf"));
  EXPECT_THAT(spark.settings, ElementsAre(Pair("spark.authenticate", "true"),
                                          Pair("spark.shuffle.io.serverThreads", "4")));
}

}  // namespace heddle::testing
