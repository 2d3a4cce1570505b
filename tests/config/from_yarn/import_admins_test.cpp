#include "config/from_yarn/imported.h"

namespace heddle::testing {

TEST(AclImport, EverybodyIsNotMadeAnAdminButMayStillSubmit) {
  const Import import(fair_xml(R"(
    <queue name="root">
      <aclSubmitApps>ann</aclSubmitApps><aclAdministerApps>bo</aclAdministerApps>
      <queue name="open"><aclAdministerApps>*</aclAdministerApps></queue>
      <queue name="shut"/>
    </queue>)"));
  EXPECT_THAT(import.queue("open").admin_acl.users, IsEmpty());
  EXPECT_THAT(import.queue("open").rules.submit_acl.value().users, ElementsAre("*"));
  EXPECT_THAT(import.queue("shut").rules.submit_acl.value().users, ElementsAre("ann"));
  EXPECT_THAT(import.said_of("of root.open"), HasSubstr("read and cancel every job"));

  const Import at_root(hadoop_xml("yarn.scheduler.capacity.root.queues=a\n"
                                  "yarn.scheduler.capacity.root.a.capacity=100\n"
                                  "yarn.scheduler.capacity.root.acl_administer_queue=*"),
                       hadoop_xml("yarn.acl.enable=true\nyarn.admin.acl=cy"));
  EXPECT_THAT(at_root.queue("root").admin_acl.users, ElementsAre("cy"));
  EXPECT_FALSE(at_root.queue("a").rules.submit_acl);
}

}  // namespace heddle::testing
