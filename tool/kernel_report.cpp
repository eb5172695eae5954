#include "kernel_report.hpp"

#include <iomanip>
#include <sstream>

#include "base/error.hpp"
#include "base/files.hpp"
#include "command.hpp"
#include "discover/discover.hpp"
#include "inspect/device_images.hpp"
#include "inspect/kernels.hpp"
#include "toolchain/resolve.hpp"

namespace cudaop::core {
namespace {

Path find_disassembler(const Context& context) {
  if (const auto found = find_program("nvdisasm", context.environment.paths("PATH"))) return *found;
  const Machine machine =
      discover(request_for({}, {}, context.environment), Search(context), Scope::everything);
  for (const auto& toolkit : machine.toolkits) {
    if (Path program = toolkit.thing.root / "bin/nvdisasm"; is_file(program)) return program;
  }
  throw Error(Failure::toolchain, "SASS needs nvdisasm, which no toolkit here has",
              "conda install -c conda-forge cuda-nvdisasm");
}

}  // namespace

Json kernels_json(const ElfFile& file, int threads) {
  Json kernels = Json::array();
  for_each_image(file, Code::machine, [&](const DeviceImage& image) {
    for (const auto& kernel : read_kernels(image)) {
      const int wanted = threads > 0               ? threads
                         : kernel.most_threads > 0 ? kernel.most_threads
                                                   : 256;
      const int block = kernel.most_threads > 0 ? std::min(wanted, kernel.most_threads) : wanted;
      const auto share = occupancy(kernel, block);
      const std::string name = demangled(kernel.symbol);
      kernels.push_back({{"name", name.empty() ? kernel.symbol : name},
                         {"symbol", kernel.symbol},
                         {"architecture", dotted(kernel.arch)},
                         {"registers", kernel.registers},
                         {"stack_bytes", kernel.stack_bytes},
                         {"shared_bytes", kernel.shared_bytes},
                         {"threads", block},
                         {"occupancy", share ? Json(*share) : Json()}});
    }
  });
  return kernels;
}

std::string kernels_text(const Json& kernels) {
  std::ostringstream text;
  if (!kernels.empty()) text << "\n  GPU  registers  stack and spills  shared  occupancy  kernel\n";
  for (const auto& kernel : kernels) {
    const Json& share = kernel["occupancy"];
    const std::string percent =
        share.is_null() ? "?" : std::to_string(static_cast<int>(100 * share.get<double>()));
    text << std::setw(5) << kernel["architecture"].get<std::string>() << std::setw(11)
         << kernel["registers"].dump() << std::setw(18) << kernel["stack_bytes"].dump()
         << std::setw(8) << kernel["shared_bytes"].dump() << std::setw(11)
         << percent + "% x" + kernel["threads"].dump() << "  " << kernel["name"].get<std::string>()
         << "\n";
  }
  return text.str();
}

void print_ptx(const ElfFile& file) {
  bool any = false;
  for_each_image(file, Code::ptx, [&](const DeviceImage& image) {
    print(image.contents);
    any = true;
  });
  if (!any)
    throw Error(Failure::input, file.path().string() + " holds no PTX",
                "build it for an architecture with +PTX");
}

void print_sass(const ElfFile& file, const Context& context) {
  const Path program = find_disassembler(context);
  const TemporaryFolder folder(context.temporary_folder);
  const Path cubin = folder.path() / "image.cubin";
  for_each_image(file, Code::machine, [&](const DeviceImage& image) {
    write_file(cubin, image.contents);
    const Outcome outcome = run(context.process({program.string(), "-c", "-g", cubin.string()}));
    if (!outcome.ok())
      throw Error(Failure::toolchain, "nvdisasm " + outcome.ending() + ": " + outcome.err,
                  "use that of a newer toolkit");
    print(outcome.out);
  });
  if (!is_file(cubin))
    throw Error(Failure::input, file.path().string() + " holds no machine code",
                "use --format ptx");
}

}  // namespace cudaop::core
