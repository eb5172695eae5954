#include "pipeline/self_test.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "base/files.hpp"
#include "check/diagnose.hpp"
#include "discover/search.hpp"
#include "plan/plan.hpp"
#include "run/execute.hpp"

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
  const Path object = folder.path() / "self_test.o";
  const Path library = folder.path() / "libself_test.so";
  Recipe recipe;
  recipe.name = "self_test";
  const Unit source{folder.path() / "self_test.cu", {}, {}, object};
  write_file(source.path, self_test_source);

  std::vector<SelfTestStage> stages;
  try {
    Strings warnings;
    stages.push_back({"compile"});
    const Compile compile = plan_compile(recipe, toolchain, source, warnings);
    throw_if_failed(execute(compile, {}, folder.path(), object, nullptr, context).outcome,
                    Stage::compile, compile.compiler, "the test kernel");
    stages.push_back({"link"});
    const Link link = plan_link(recipe, toolchain, {object});
    throw_if_failed(execute(link, folder.path(), library, nullptr, context).outcome, Stage::link,
                    link.compiler, "the test library");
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
