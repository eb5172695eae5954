#include "select/select.hpp"

#include <gmock/gmock.h>

#include "arch/arch_list.hpp"
#include "base/error.hpp"
#include "command/render.hpp"
#include "plan/plan.hpp"
#include "random_text.hpp"

namespace cudaop::core {
namespace {

struct Release {
  Version version;
  int newest_gcc;
  const char* architectures;
};

const std::vector<Release> releases = {
    {{11, 8}, 11, "35 50 53 60 61 70 72 75 80 86 87 89 90"},
    {{12, 4}, 13, "50 53 60 61 70 72 75 80 86 87 89 90 90a"},
    {{12, 9}, 14, "50 60 70 75 80 86 87 89 90 90a 100 100a 100f 101 103 120 120f 121"},
    {{13, 0}, 15, "75 80 86 87 88 89 90 90a 100 100a 100f 103 110 120 120f 121"},
    {{13, 2}, 15, "75 80 86 87 88 89 90 90a 100 100a 100f 103 110 120 120f 121"},
};

Candidate<Toolkit> some_toolkit(Dice& dice, std::size_t number) {
  const Release release = dice.pick(releases);
  Toolkit toolkit;
  toolkit.identity = "/toolkit" + std::to_string(number);
  toolkit.root = toolkit.identity;
  toolkit.version = release.version;
  toolkit.header_version = dice.one_in(8) ? dice.pick(releases).version : release.version;
  toolkit.include_dirs = {toolkit.root / "include"};
  toolkit.has_crt = !dice.one_in(10);
  toolkit.has_cccl = true;
  toolkit.newest_gcc = release.newest_gcc;
  toolkit.libraries["cudart"] = toolkit.root / "lib/libcudart.so";
  if (!dice.one_in(5)) toolkit.libraries["cudart_static"] = toolkit.root / "lib/libcudart_static.a";
  if (!dice.one_in(6)) {
    toolkit.nvcc = Nvcc{toolkit.root / "bin/nvcc", release.version, {}, {17, 20}, {}, {}};
    for (const Target target : parse_arch_list(release.architectures, Dialect::torch).targets)
      toolkit.nvcc->architectures.push_back(target.arch);
  }
  const Standing standing = number == 0 && dice.one_in(5) ? Standing::order
                            : dice.one_in(3)              ? Standing::hint
                                                          : Standing::found;
  return {{"PLACE", toolkit.identity}, standing, toolkit, dice.one_in(12) ? "does not exist" : ""};
}

std::pair<Request, Machine> some_machine(unsigned seed) {
  Dice dice(seed);
  Request request;
  Machine machine;
  machine.cpu = "x86_64";
  for (std::size_t i = 0, count = dice.below(5); i < count; ++i)
    machine.toolkits.push_back(some_toolkit(dice, i));
  for (std::size_t i = 0, count = 1 + dice.below(3); i < count; ++i) {
    const std::string path = "/bin/g++-" + std::to_string(i);
    const HostCompiler compiler{
        path, {},  CompilerFamily::gcc, {static_cast<int>(9 + dice.below(8)), 1}, machine.cpu,
        {},   path};
    machine.compilers.push_back(
        {{"CXX", path}, i == 0 ? Standing::hint : Standing::found, compiler, ""});
  }
  machine.driver.state = DriverState::working;
  machine.driver.version = dice.pick(releases).version;
  for (std::size_t i = 0, count = dice.below(4); i < count; ++i) {
    machine.driver.gpus.push_back(
        {"gpu" + std::to_string(i),
         "",
         {dice.pick(std::vector{61, 70, 75, 86, 87, 89, 90, 103, 110, 120, 130})}});
  }
  if (dice.one_in(3)) {
    request.framework = FrameworkKind::torch;
    machine.python = Python();
    machine.framework = Framework();
    machine.framework->kind = FrameworkKind::torch;
    machine.framework->cuda = dice.pick(releases).version;
    machine.framework->cudart = {"/torch/libcudart.so", "libcudart.so", machine.framework->cuda};
  }
  const Strings lists = {"7.0 8.0+PTX", "9.0a",     "native", "all",       "10.1;12.0f",
                         "Blackwell",   "100;100f", "8.8",    "80-virtual"};
  if (dice.one_in(3))
    (dice.one_in(2) ? request.arch_orders : request.arch_hints)
        .push_back({"LIST", dice.pick(lists)});
  request.run_here = dice.one_in(2);
  return {request, machine};
}

/// The toolkits and compilers that lost have no say in what is built.
void check_losers_do_not_matter(const Toolchain& chosen, const Request& request, Machine machine) {
  const auto keep_only = [](auto& candidates, const std::string& identity) {
    candidates = {*std::find_if(candidates.begin(), candidates.end(), [&](const auto& candidate) {
      return candidate.thing.identity == identity;
    })};
  };
  keep_only(machine.toolkits, chosen.cuda.value().toolkit.identity);
  keep_only(machine.compilers, chosen.host.identity);
  EXPECT_EQ(serialize({{}, select(request, machine).toolchain}), serialize({{}, chosen}));
}

void check_choice(const Selection& selection, const Machine& machine) {
  const Cuda& cuda = selection.toolchain.cuda.value();
  EXPECT_EQ(cuda.toolkit.header_version, cuda.nvcc().version);
  EXPECT_LE(selection.toolchain.host.version.major, cuda.toolkit.newest_gcc);
  Recipe recipe;
  recipe.name = "op";
  Strings warnings;
  for (const auto& word : render(plan_compile(recipe, selection.toolchain, {"/op.cu"}, warnings))) {
    EXPECT_TRUE(!contains(word, "/toolkit") || contains(word, cuda.toolkit.identity)) << word;
  }
  EXPECT_FALSE(cuda.targets.empty());
  for (const Target target : cuda.targets)
    EXPECT_THAT(cuda.nvcc().architectures, testing::Contains(target.arch));
  const std::string said = join(selection.warnings, "\n");
  for (const auto& gpu : machine.driver.gpus) {
    const bool by_ptx = any_runs_on(cuda.targets, gpu.capability, Code::ptx) &&
                        !(machine.driver.version < cuda.toolkit.version);
    EXPECT_TRUE(any_runs_on(cuda.targets, gpu.capability, Code::machine) || by_ptx ||
                contains(said, gpu.name))
        << gpu.name << " " << dotted(gpu.capability) << " " << describe(cuda.targets) << "\n"
        << said;
  }
}

TEST(Select, HoldsOnGeneratedMachines) {
  int chosen = 0;
  for (unsigned seed = 0; seed < 5000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    const auto [request, machine] = some_machine(seed);
    try {
      const Selection selection = select(request, machine);
      check_choice(selection, machine);
      EXPECT_NO_THROW(check_losers_do_not_matter(selection.toolchain, request, machine));
      ++chosen;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr("\nfix: "));
    }
  }
  EXPECT_GT(chosen, 1000);
}

}  // namespace
}  // namespace cudaop::core
