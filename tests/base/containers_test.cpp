// heddle's own containers, against the standard library's.

#include <map>
#include <numeric>
#include <random>

#include "base/id_table.h"
#include "base/prefetch.h"
#include "base/summary_tree.h"
#include "support/unit/unit_test.h"

namespace heddle::testing {
namespace {

struct Summed {
  struct Total {
    std::uint64_t sum = 0;
    void add(const Total& other) { sum += other.sum; }
    // It takes in only some, so that both ways are tried.
    bool exchange(const Total& before, const Total& after) {
      if (after.sum % 2 == 0) sum += after.sum - before.sum;
      return after.sum % 2 == 0;
    }
  };

  std::uint64_t key = 0;

  bool operator<(const Summed& other) const { return key < other.key; }
  [[nodiscard]] Total summary() const { return {key}; }
};

struct Sized {
  struct Largest {
    std::uint64_t size = 0;
    void add(const Largest& other) { size = std::max(size, other.size); }
  };

  std::uint64_t key = 0;
  std::uint64_t size = 0;

  bool operator<(const Sized& other) const { return key < other.key; }
  [[nodiscard]] Largest summary() const { return {size}; }
};

// It grows for a while, and then shrinks.
bool adds_at(int step, std::mt19937& random) { return random() % 10 < (step < 2000 ? 8U : 1U); }

}  // namespace

TEST(IdTable, HoldsWhatAMapDoesAsItGrowsAndShrinks) {
  std::mt19937 random(1);
  IdTable<std::uint64_t, std::string> table;
  std::map<std::uint64_t, std::string> expected;
  for (int step = 0; step < 6000; ++step) {
    const std::uint64_t id = random() % 700;
    if (adds_at(step, random)) {
      table[id] += "x";
      expected[id] += "x";
    } else {
      table.erase(id);
      expected.erase(id);
    }
    ASSERT_EQ(table.size(), expected.size());
    ASSERT_EQ(table.find(id) != nullptr, expected.contains(id));
    if (step % 100 != 0) continue;
    std::map<std::uint64_t, std::string> held;
    for (const std::uint64_t each : table.sorted_ids()) held[each] = table.at(each);
    ASSERT_EQ(held, expected);
  }
}

TEST(SummaryTree, KeepsItsOrderAndItsSumsThroughChangesInBatches) {
  std::mt19937 random(1);
  SummaryTree<Summed> tree;
  std::map<std::uint64_t, SummaryTree<Summed>::Handle> handles{{0, tree.insert({0})}};
  for (int step = 0; step < 6000; ++step) {
    const std::uint64_t key = 1 + (random() % 300);
    if (auto known = handles.extract(key)) tree.erase(known.mapped());
    if (adds_at(step, random)) handles[key] = tree.insert({key});
    if (random() % 8 != 0) continue;
    std::uint64_t sum = 0;
    auto next = handles.begin();
    const bool differs = tree.walk([](const auto& /*total*/) { return true; },
                                   [&](const Summed& item) {
                                     sum += item.key;
                                     if (next == handles.end()) return true;
                                     return (next++)->first != item.key;
                                   });
    ASSERT_TRUE(!differs && next == handles.end());
    ASSERT_EQ(tree.summary().sum, sum);
  }
}

TEST(SummaryTree, AReplacedItemTakesItsNewPlace) {
  for (const std::uint64_t count : {1U, 10U, 100U}) {
    std::mt19937 random(1);
    SummaryTree<Summed> tree;
    std::vector<SummaryTree<Summed>::Handle> handles(count, SummaryTree<Summed>::kNone);
    std::map<std::uint64_t, std::uint64_t> keys;
    for (int step = 0; step < 500; ++step) {
      const std::uint64_t which = random() % count;
      keys[which] = (random() % 1000 * 101) + which;
      tree.replace(handles[which], {keys[which]});
      std::vector<std::uint64_t> expected;
      expected.reserve(keys.size());
      for (const auto& [each, key] : keys) expected.push_back(key);
      std::ranges::sort(expected);
      std::vector<std::uint64_t> held;
      tree.walk([](const auto& /*total*/) { return true; },
                [&](const Summed& item) {
                  held.push_back(item.key);
                  return false;
                });
      ASSERT_EQ(held, expected);
      ASSERT_EQ(tree.summary().sum, std::reduce(held.begin(), held.end()));
    }
  }
}

TEST(SummaryTree, ASearchFindsTheFirstMatchAsTheTreeGrowsDeepAndEmpties) {
  std::mt19937 random(1);
  SummaryTree<Sized> tree;
  std::map<std::uint64_t, SummaryTree<Sized>::Handle> handles;
  for (int step = 0; step < 24'000; ++step) {
    const std::uint64_t key = random();
    if (adds_at(step / 2 % 4000, random) && step < 20'000) {
      if (!handles.contains(key)) handles[key] = tree.insert({key, random() % 1000});
    } else if (!handles.empty()) {
      const auto next = handles.lower_bound(key);
      tree.erase(handles.extract(next == handles.end() ? handles.begin() : next).mapped());
    }
    ASSERT_EQ(tree.empty(), handles.empty());
    if (step % 16 != 0) continue;
    const std::uint64_t least = 950 + (random() % 50);
    const auto expected = std::ranges::find_if(
        handles, [&](const auto& held) { return tree.at(held.second).size >= least; });
    std::uint64_t last = 0;
    const bool found = tree.walk([&](const Sized::Largest& part) { return part.size >= least; },
                                 [&](const Sized& item) {
                                   last = item.key;
                                   return item.size >= least;
                                 });
    ASSERT_EQ(found, expected != handles.end());
    ASSERT_TRUE(!found || last == expected->first);
  }
  EXPECT_TRUE(tree.empty());
}

TEST(ForEachAhead, GivesEachItemToEveryStageInTurn) {
  for (const std::size_t count : {0U, 2U, 5U, 40U}) {
    std::vector<std::string> seen(count);
    std::vector<std::size_t> items(count);
    std::iota(items.begin(), items.end(), 0);
    const auto stage = [&](char name) {
      return [&seen, name](std::size_t item) { seen[item] += name; };
    };
    for_each_ahead(items, stage('v'), stage('1'), stage('2'));
    EXPECT_THAT(seen, ::testing::Each("12v"));
  }
}

}  // namespace heddle::testing
