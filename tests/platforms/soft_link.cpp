// Uses the soft link as its first argument says, on Linux or Windows.
#include <cudaop/softlink.hpp>

namespace {

/// Compiles a kernel, and returns what the function Get<product> gives.
std::string compile(const cudaop::SoftLibrary& library, const char* option,
                    const std::string& product) {
  using cudaop::SoftFunction;
  void* program = nullptr;
  SoftFunction<int(void**, const char*, const char*, int, void*, void*)>(library, "CreateProgram")(
      &program, "extern \"C\" __global__ void fill(int* out) { *out = 1; }", "k.cu", 0, nullptr,
      nullptr);
  const bool failed = SoftFunction<int(void*, int, const char**)>(library, "CompileProgram")(
                          program, 1, &option) != 0;
  const std::string getter = "Get" + (failed ? "ProgramLog" : product);
  std::size_t size = 0;
  SoftFunction<int(void*, std::size_t*)>(library, getter + "Size")(program, &size);
  std::string made(size, '\0');
  SoftFunction<int(void*, char*)>(library, getter)(program, made.data());
  if (failed) throw cudaop::Error(cudaop::Error::Kind::compile, made);
  return made;
}

}  // namespace

int main(int /*count*/, char** arguments) try {
  const std::string what = arguments[1];
  if (what == "nvrtc") {
    const cudaop::SoftLibrary nvrtc(cudaop::nvrtc_options(std::stoi(arguments[2])));
    std::puts(compile(nvrtc, "-arch=compute_80", "PTX").c_str());
  } else if (what == "toy" || what == "absent") {
    cudaop::SoftLibrary::Options options{"toy", {arguments[2]}};
    if (arguments[3] != nullptr) options.pinned = arguments[3];
    return cudaop::SoftFunction<int()>(cudaop::SoftLibrary(options), what)();
  } else if (what == "driver") {
    return cudaop::SoftFunction<int()>(cudaop::driver(), "Init")();
  } else if (what == "nvml") {
    const cudaop::SoftFunction<int()> start(cudaop::nvml(), "Init");
    return start ? start() : 0;
  } else if (what == "cudart") {
    std::printf("%d", cudaop::installed_runtime_version());
  }
#ifndef _WIN32
  if (what == "hiprtc") {
    const std::string code = compile(cudaop::hiprtc(), "--offload-arch=gfx90a", "Code");
    std::FILE* file = std::fopen(arguments[2], "wb");
    std::fwrite(code.data(), 1, code.size(), file);
    std::fclose(file);
    std::printf("%d %s", cudaop::installed_hip_version(), cudaop::hiprtc().path().c_str());
  } else if (what == "hiprtc-file") {
    std::printf("%s", cudaop::hiprtc_options(std::stoi(arguments[2])).files.at(0).c_str());
  }
#endif
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 100;
}
