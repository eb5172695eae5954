#include "run/job_budget.hpp"

#include <gmock/gmock.h>

#include "random_text.hpp"

namespace cudaop::core {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::int64_t mib = std::int64_t{1} << 20;

Claim waiting_claim(std::uint64_t id, std::int64_t expected_mib, std::int64_t limit = 16) {
  return {id, static_cast<std::int64_t>(id), limit, expected_mib * mib};
}

Claim running_claim(std::uint64_t id, std::int64_t expected_mib, std::int64_t used_mib) {
  return {id, 0, 16, expected_mib * mib, used_mib * mib, static_cast<std::int64_t>(id)};
}

AskMemory free_of_4096(std::int64_t free_mib) {
  return [=] { return Memory{free_mib * mib, 4096 * mib}; };
}

std::vector<std::uint64_t> starting(const Budget& budget, std::int64_t free_mib = 4096) {
  std::vector<std::uint64_t> ids;
  for (const Claim& claim : budget.claims) {
    if (may_start(budget, claim.id, free_of_4096(free_mib))) ids.push_back(claim.id);
  }
  return ids;
}

TEST(JobBudget, JobsStartInTheirOrderWhileTheyFit) {
  EXPECT_THAT(starting({{waiting_claim(3, 1500), waiting_claim(2, 1500), waiting_claim(1, 1500),
                         waiting_claim(4, 10)}}),
              ElementsAre(2, 1));
  EXPECT_THAT(starting({{waiting_claim(1, 9000), waiting_claim(2, 10)}}), ElementsAre(1));
}

TEST(JobBudget, WhatARunningJobHasYetToTakeIsNotFree) {
  EXPECT_THAT(starting({{running_claim(1, 3000, 100), waiting_claim(2, 1000)}}, 3996), IsEmpty());
  EXPECT_THAT(starting({{running_claim(1, 2000, 2000), waiting_claim(2, 1000)}}, 2096),
              ElementsAre(2));
  EXPECT_THAT(starting({{running_claim(1, 2000, 2000), waiting_claim(2, 1000)}}, 900), IsEmpty());
}

TEST(JobBudget, AJobWithALowLimitHoldsUpNoOther) {
  EXPECT_THAT(starting({{running_claim(1, 10, 10), waiting_claim(2, 10, 1), waiting_claim(3, 10, 2),
                         waiting_claim(4, 10, 2)}}),
              ElementsAre(3));
}

TEST(JobBudget, ABuildWithMoreJobsStarvesNoneWithFewer) {
  Budget budget{{running_claim(1, 10, 10), waiting_claim(2, 10, 1), waiting_claim(3, 10, 1)}};
  for (Claim& claim : budget.claims) claim.setting = claim.limit;
  EXPECT_THAT(starting(budget), ElementsAre(2));
}

TEST(JobBudget, AloneMeansAlone) {
  Claim alone = waiting_claim(2, 10);
  alone.alone = true;
  EXPECT_THAT(starting({{running_claim(1, 10, 10), alone, waiting_claim(3, 10)}}), IsEmpty());
  EXPECT_THAT(starting({{alone, waiting_claim(3, 10)}}), ElementsAre(2));
  alone.started = 1;
  EXPECT_THAT(starting({{alone, waiting_claim(3, 10)}}), IsEmpty());
}

TEST(JobBudget, AShortageRaisesTheGuesses) {
  Budget budget{{waiting_claim(1, 1000), waiting_claim(2, 1000), waiting_claim(3, 1000)},
                1500 * mib};
  EXPECT_THAT(starting(budget), ElementsAre(1, 2, 3));
  for (Claim& claim : budget.claims) claim.guessed = true;
  EXPECT_THAT(starting(budget), ElementsAre(1, 2));
}

TEST(JobBudget, TheYoungestLargeJobStopsAndNeverTheLast) {
  const Budget budget{
      {running_claim(1, 1000, 2000), running_claim(2, 1000, 1800), running_claim(3, 1000, 10)}};
  for (const std::uint64_t id : {1, 2, 3}) {
    EXPECT_EQ(must_stop(budget, id, 1000, free_of_4096(200)), id == 2);
    EXPECT_FALSE(must_stop(budget, id, 1000, free_of_4096(280)));
  }
  EXPECT_FALSE(must_stop({{running_claim(1, 1000, 4000)}}, 1, 1000, free_of_4096(0)));
}

TEST(JobBudget, AnIdleMachineAlwaysStartsOne) {
  Dice dice(14);
  for (int i = 0; i < 2000; ++i) {
    Budget budget;
    for (std::uint64_t id = 1 + dice.below(8); id > 0; --id) {
      Claim claim = waiting_claim(id, static_cast<std::int64_t>(dice.below(6000)),
                                  1 + static_cast<std::int64_t>(dice.below(4)));
      claim.alone = dice.below(5) == 0;
      budget.claims.push_back(claim);
    }
    const auto ids = starting(budget, static_cast<std::int64_t>(dice.below(4096)));
    ASSERT_TRUE(has(ids, 1U));
    ASSERT_LE(ids.size(), 4U);
  }
}

}  // namespace
}  // namespace cudaop::core
