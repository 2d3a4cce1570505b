#include "config/from_yarn/imported.h"

namespace heddle::testing {

TEST(ImportLogs, FolderWithoutASchemeIsOnTheDefaultFileSystem) {
  const std::string site = hadoop_xml(R"(
      yarn.log-aggregation-enable=true
      yarn.nodemanager.remote-app-log-dir=/app-logs/
      yarn.nodemanager.remote-app-log-dir-suffix=ours
      yarn.nodemanager.log-aggregation.roll-monitoring-interval-seconds=3600
      yarn.log.server.url=http://history:19888/jobhistory/logs/)");
  EXPECT_EQ(Import(site, hadoop_xml("fs.defaultFS=hdfs://nn:8020/")).config.log_aggregation,
            (LogAggregation{.folder = "hdfs://nn:8020/app-logs",
                            .suffix = "ours-tfile",
                            .interval = std::chrono::hours(1),
                            .history_url = "http://history:19888/jobhistory/logs"}));
  const Import alone(site);
  EXPECT_EQ(alone.config.log_aggregation.folder, "hdfs:///app-logs");
  EXPECT_THAT(alone.said_of("remote-app-log-dir"), ::testing::HasSubstr("fs.defaultFS"));
}

TEST(ImportLogs, AggregationIsOffUnlessTheSiteHasItOn) {
  EXPECT_EQ(Import(hadoop_xml("yarn.nodemanager.remote-app-log-dir=/logs")).config.log_aggregation,
            LogAggregation());
  EXPECT_EQ(Import(hadoop_xml("yarn.log-aggregation-enable=true\nfs.defaultFS=file:///"))
                .config.log_aggregation.folder,
            "/tmp/logs");
}

TEST(ImportLogs, FolderThatNodesCannotShareIsRefused) {
  for (const char* const folder : {"logs", "/", "hdfs://nn", "file://host/logs", "http://a/b"}) {
    EXPECT_FALSE(parse_daemon_config(compose("[log_aggregation]\nfolder = '{}'", folder), "c.toml"))
        << folder;
  }
  EXPECT_FALSE(parse_daemon_config("[log_aggregation]\nplain_jobs = true", "c.toml"));
}

TEST(ImportLogs, PlainJobsCannotWriteToASecureHdfs) {
  const auto with_folder = [](std::string_view folder) {
    return parse_daemon_config(compose("[kerberos]\nprincipal = 'rm/a'\nkeytab = '/k'\n"
                                       "[log_aggregation]\nplain_jobs = true\nfolder = '{}'",
                                       folder),
                               "c.toml");
  };
  EXPECT_TRUE(with_folder("/mnt/hdfs"));
  EXPECT_FALSE(with_folder("hdfs://nn/logs"));
}

}  // namespace heddle::testing
