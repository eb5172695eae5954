#include "op/self_test.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "discover/search.hpp"
#include "engine/engine.hpp"
#include "op/plan_op.hpp"
#include "plan/plan.hpp"

namespace cudaop::core {
namespace {

constexpr const char* self_test_source = R"(
#if CUDAOP_WITH_CUDA
__global__ void square(int* values) { values[threadIdx.x] = threadIdx.x * threadIdx.x; }

extern "C" const char* self_test() {
  int host[32] = {};
  int* device = nullptr;
  cudaError_t status = cudaMalloc(&device, sizeof host);
  if (status == cudaSuccess) {
    square<<<1, 32>>>(device);
    status = cudaGetLastError();
  }
  if (status == cudaSuccess) status = cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  if (status != cudaSuccess) return cudaGetErrorString(status);
  return host[31] == 961 ? "" : "the kernel gave a wrong result";
}
#else
extern "C" const char* self_test() { return ""; }
#endif
)";

/// Empty if all went well.
std::string load_and_call(const Path& library, bool call) {
  const Outcome outcome = run_isolated(
      [&]() -> std::string {
        void* handle = ::dlopen(library.c_str(), RTLD_NOW);
        if (handle == nullptr) return ::dlerror();
        return call ? reinterpret_cast<const char* (*)()>(::dlsym(handle, "self_test"))() : "";
      },
      std::chrono::minutes(1));
  return outcome.ok() ? outcome.out : "the test " + describe_failure(outcome);
}

}  // namespace

std::vector<SelfTestStage> self_test(const Toolchain& toolchain, const Machine& machine,
                                     const Context& context) {
  using Result = SelfTestStage::Result;
  const TemporaryFolder folder(context.temporary_folder);
  Recipe recipe;
  recipe.name = "self_test";
  recipe.sources = {{folder.path() / "self_test.cu"}};
  write_file(recipe.sources[0].path, self_test_source);
  Context uncached = context;
  uncached.environment.variables["CUDAOP_NO_CACHE"] = "1";
  uncached.environment.unset({"CUDAOP_CACHE_LAYERS", "CUDAOP_LAUNCHER"});
  const Engine engine({}, uncached);

  Path library;
  std::vector<SelfTestStage> stages;
  try {
    stages.push_back({"compile"});
    const Done object = engine.run(plan_sources(recipe, toolchain, uncached).at(0));
    stages.push_back({"link"});
    library = engine.run(plan_link(recipe, toolchain, {object.entry.output})).entry.output;
  } catch (const Error& error) {
    stages.back() = {stages.back().name, Result::failed, error.what()};
    return stages;
  }
  for (const bool call : {false, true}) {
    const std::string name = call ? "run on the GPU" : "load";
    if (machine.cross || (call && (!toolchain.cuda || machine.driver.gpus.empty()))) {
      stages.push_back({name, Result::skipped,
                        machine.cross     ? "a cross build"
                        : !toolchain.cuda ? "no CUDA"
                                          : "no GPU is visible"});
      break;
    }
    const std::string failure = load_and_call(library, call);
    stages.push_back({name, failure.empty() ? Result::passed : Result::failed, failure});
    if (!failure.empty()) break;
  }
  return stages;
}

}  // namespace cudaop::core
