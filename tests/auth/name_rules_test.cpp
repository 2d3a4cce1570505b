#include "auth/principals/name_rules.h"

#include <rapidcheck.h>

#include "auth/principals/principal.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

// The user, or why there is none.
std::string mapped_by(const std::string& rules, const std::string& principal) {
  const Result<NameRules> parsed = NameRules::parse({rules}, "HOME.COM");
  if (!parsed) return "bad rules: " + describe(parsed.error());
  const Result<std::string> user = parsed->user_of(principal);
  return user ? *user : "refused: " + user.error().cause;
}

rc::Gen<std::string> words_of(const std::string& letters) {
  return rc::gen::nonEmpty(rc::gen::container<std::string>(rc::gen::elementOf(letters)));
}

TEST(NameRules, DefaultTakesTheFirstComponentInTheHomeRealmAlone) {
  EXPECT_EQ(mapped_by("DEFAULT", "ann@HOME.COM"), "ann");
  EXPECT_EQ(mapped_by("DEFAULT", "rm/head1@HOME.COM"), "rm");
  EXPECT_EQ(mapped_by("DEFAULT", "ann"), "ann");
  EXPECT_THAT(mapped_by("DEFAULT", "ann@AWAY.COM"), StartsWith("refused: no rule says"));
  EXPECT_THAT(mapped_by("DEFAULT", "ann@home.com"), StartsWith("refused: no rule says"));
  EXPECT_THAT(mapped_by("DEFAULT", "rm/head1"), StartsWith("refused: no rule says"));
}

TEST(NameRules, TheFirstRuleThatMatchesTheWholeNameWins) {
  const std::string rules = R"(
      RULE:[2:$1@$0]([nd]n@.*HOME\.COM)s/.*/hdfs/
      RULE:[2:$1;$2](^.*;admin$)s/;admin$//
      RULE:[1:$1@$0](.*@AWAY\.COM)s/@.*///L RULE:[2:$2](root)
      DEFAULT)";
  EXPECT_EQ(mapped_by(rules, "dn/node7@HOME.COM"), "hdfs");
  EXPECT_EQ(mapped_by(rules, "ann/admin@ANY.ORG"), "ann");
  EXPECT_EQ(mapped_by(rules, "Ann.Lee@AWAY.COM"), "ann.lee");
  EXPECT_EQ(mapped_by(rules, "ann/root@ANY.ORG"), "root");
  EXPECT_EQ(mapped_by(rules, "john/node7@HOME.COM"), "john");
  EXPECT_THAT(mapped_by(rules, "ann@AWAY.COM.EVIL"), StartsWith("refused"));
}

TEST(NameRules, SubstitutionIsJavas) {
  EXPECT_EQ(mapped_by(R"(RULE:[1:$1]s/\./_/)", "a.b.c@R"), "a_b.c");
  EXPECT_EQ(mapped_by(R"(RULE:[1:$1]s/\./_/g)", "a.b.c@R"), "a_b_c");
  EXPECT_EQ(mapped_by(R"(RULE:[1:$1]s/(\w+)\.(\w+)/$2-$10/)", "ann.lee@R"), "lee-ann0");
  EXPECT_EQ(mapped_by(R"(RULE:[1:$1]s/$/\$/)", "pc@R"), "pc$");
  // An empty match follows the whole one.
  EXPECT_EQ(mapped_by("RULE:[1:$1]s/.*/x/g", "ann@R"), "xx");
  EXPECT_EQ(mapped_by("RULE:[1:$1]s/x*/-/g", "né@R"), "-n-é-");
}

TEST(NameRules, AResultThatIsNoSimpleNameEndsTheSearch) {
  EXPECT_THAT(mapped_by("RULE:[1:$1@$0] DEFAULT", "ann@HOME.COM"), HasSubstr("no user's name"));
  EXPECT_THAT(mapped_by("RULE:[1:$1]s/.*// DEFAULT", "ann@HOME.COM"), HasSubstr("no user's name"));
}

TEST(NameRules, NamesThatCouldPassForOthersAreRefused) {
  for (const char* const name :
       {R"(ann\@HOME.COM@AWAY.COM)", R"(rm\/head1@HOME.COM)", "a/b/c@HOME.COM", "@HOME.COM",
        "ann/@HOME.COM", "ann@", "", "ann\n@HOME.COM", "\xff@HOME.COM"}) {
    EXPECT_THAT(mapped_by("RULE:[1:$1] RULE:[2:$1]", name), StartsWith("refused")) << name;
  }
  EXPECT_THAT(mapped_by("DEFAULT", std::string(2000, 'a') + "@HOME.COM"), StartsWith("refused"));
}

TEST(NameRules, BadRulesSayWhatIsWrong) {
  for (const auto& [rule, words] : std::vector<std::pair<std::string, std::string>>{
           {"default", "is not a rule"},
           {"RULE:[1:$1", "is not a rule"},
           {"RULE:[1:$1]((a|b)c)", "is not a rule"},  // Hadoop's pattern ends at the first ")".
           {"RULE:[1:$1]s/a/b", "is not a rule"},
           {"RULE:[:$1]", "no number of components"},
           {"RULE:[1:$2]", "from 0 to 1"},
           {"RULE:[1:$]", "from 0 to 1"},
           {"RULE:[1:$1]s/a/$1/", "from 0 to 0"},
           {"RULE:[1:$1]([a-)", "cannot be used"},
           {"RULE:[1:$1]s/(?=a)//", "look-around"},
           {"RULE:[1:$1]([a-z&&[^r]]*)", "combines classes"},
           {"RULE:[1:$1]([a[0-9]]*)", "combines classes"}}) {
    EXPECT_THAT(mapped_by(rule, "ann@R"), ::testing::AllOf(StartsWith("bad"), HasSubstr(words)));
  }
  EXPECT_EQ(mapped_by(R"(RULE:[1:$1]([a-z][a-z\[]*))", "ann@R"), "ann");
}

TEST(NameRules, APatternThatWouldBacktrackForEverEnds) {
  const std::string name(1000, 'a');
  EXPECT_EQ(mapped_by("RULE:[1:$1]s/(a*)*(a|aa)+b/x/g", name + "@R"), name);
  EXPECT_THAT(mapped_by("RULE:[1:$1$1$1]s/a/$0$0$0$0$0$0/g", name + "@R"), StartsWith("refused"));
}

TEST(NameRules, APrincipalReadsBack) {
  EXPECT_TRUE(rc::check([] {
    const std::string text = *words_of("ab/@\\.");
    const Result<Principal> principal = parse_principal(text);
    RC_ASSERT((!principal || principal->text() == text));
    const Principal made{*words_of("ab.$"), *words_of("hH-."), *words_of("RS.")};
    RC_ASSERT(parse_principal(made.text()).value() == made);
  }));
}

TEST(NameRules, WhateverTheRulesAUserHasASimpleName) {
  const std::vector<std::string> pieces{"DEFAULT", "RULE:[1:$1]",      "RULE:[2:$2/$1]",
                                        "s/a/@/g", "RULE:[1:$1@$0]",   "RULE:[2:$1]([ab]*)",
                                        "s/@.*//", "RULE:[2:$0]s/.//", "/L",
                                        "\n"};
  EXPECT_TRUE(rc::check([&] {
    std::string text;
    for (int left = *rc::gen::inRange(1, 5); left > 0; --left) text += *rc::gen::elementOf(pieces);
    const Result<NameRules> rules = NameRules::parse({text}, "R");
    RC_PRE(rules.has_value());
    const std::string name = *words_of("abA") + *rc::gen::element<std::string>("@R", "/h@R", "@S");
    const Result<std::string> user = rules->user_of(name);
    RC_ASSERT((!user || (!user->empty() && user->find_first_of("/@") == std::string::npos)));
    // One text or a list of them makes no difference.
    const auto apart = NameRules::parse(split_name_rules(text).value(), "R").value().user_of(name);
    RC_ASSERT(apart.value_or("") == user.value_or(""));
  }));
}

}  // namespace
}  // namespace heddle::testing
