#include "inspect/kernels.hpp"

#include <sys/mman.h>

#include <array>
#include <cstring>
#include <map>

#include "base/text.hpp"

// NVIDIA does not document the .nv.info sections. The tests compare what is read here with ptxas
// -v.

namespace cudaop::core {
namespace {

constexpr int most_threads_attribute = 0x05;
constexpr int stack_attribute = 0x12;
constexpr int registers_attribute = 0x2f;
/// The system takes this much of each block's shared memory from 8.0. From 9.0 a cubin counts it.
constexpr std::uint64_t reserved_shared_bytes = 1024;

using Words = std::array<std::uint32_t, 3>;

/// Each attribute that has a payload, with the start of that.
std::vector<std::pair<int, Words>> attributes_in(const ElfFile& cubin,
                                                 const ElfFile::Section& section) {
  std::vector<std::pair<int, Words>> attributes;
  for (std::uint64_t at = 0; at + 4 <= section.size;) {
    struct {
      std::uint8_t format;
      std::uint8_t attribute;
      std::uint16_t size;
    } head{};
    cubin.read(section.offset + at, &head, sizeof head);
    at += sizeof head;
    if (head.format != 4) continue;
    Words words{};
    cubin.read(section.offset + at, words.data(), std::min<std::size_t>(head.size, sizeof words));
    attributes.emplace_back(head.attribute, words);
    at += head.size;
  }
  return attributes;
}

struct Multiprocessor {
  int warps;
  int blocks;
  std::uint64_t shared_kib;
};

std::optional<Multiprocessor> limits_of(int arch) {
  static const std::map<int, Multiprocessor> limits = {
      {50, {64, 32, 64}},   {52, {64, 32, 96}},   {53, {64, 32, 64}},   {60, {64, 32, 64}},
      {61, {64, 32, 96}},   {62, {64, 32, 64}},   {70, {64, 32, 96}},   {72, {64, 32, 96}},
      {75, {32, 16, 64}},   {80, {64, 32, 164}},  {86, {48, 16, 100}},  {87, {48, 16, 164}},
      {89, {48, 24, 100}},  {90, {64, 32, 228}},  {100, {64, 32, 228}}, {103, {64, 32, 228}},
      {110, {48, 24, 228}}, {120, {48, 24, 100}}, {121, {48, 24, 100}}};
  const auto found = limits.find(arch);
  return found == limits.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

std::vector<KernelUsage> read_kernels(const DeviceImage& image) {
  const Descriptor memory(::memfd_create("cubin", MFD_CLOEXEC));
  memory.write_all(image.contents);
  const ElfFile cubin("/proc/self/fd/" + std::to_string(memory.get()));
  // Each kernel's sections name that of its code. Their own names may be cut short.
  std::map<std::uint32_t, KernelUsage> by_code;
  for (const auto& section : cubin.sections()) {
    if (starts_with(section.name, ".nv.constant0.")) by_code[section.info].arch = image.target.arch;
  }
  const SymbolTable table = cubin.all_symbols();
  for (const auto& section : cubin.sections()) {
    const auto own = by_code.find(section.info);
    if (own != by_code.end() && starts_with(section.name, ".nv.shared.")) {
      const bool counts_reserved = image.target.arch.number >= 90;
      own->second.shared_bytes =
          section.size_in_memory -
          std::min(section.size_in_memory, counts_reserved ? reserved_shared_bytes : 0);
    }
    if (!starts_with(section.name, ".nv.info")) continue;
    for (const auto& [attribute, words] : attributes_in(cubin, section)) {
      if (attribute == most_threads_attribute && own != by_code.end())
        own->second.most_threads = static_cast<int>(words[0] * words[1] * words[2]);
      // The table leaves out the null symbol.
      if ((attribute != registers_attribute && attribute != stack_attribute) ||
          words[0] - 1 >= table.symbols.size())
        continue;
      const ElfSymbol& symbol = table.symbols[words[0] - 1];
      const auto kernel = by_code.find(symbol.section);
      if (kernel == by_code.end() || starts_with(symbol.name, "$"))
        continue;  // A __device__ function.
      kernel->second.symbol = symbol.name;
      if (attribute == registers_attribute) kernel->second.registers = static_cast<int>(words[1]);
      // With recursion it is unknown, and all ones.
      if (attribute == stack_attribute && words[1] != ~0U) kernel->second.stack_bytes = words[1];
    }
  }
  std::vector<KernelUsage> kernels;
  for (auto& one : by_code) {
    if (!one.second.symbol.empty()) kernels.push_back(std::move(one.second));
  }
  std::sort(kernels.begin(), kernels.end(),
            [](const auto& a, const auto& b) { return a.symbol < b.symbol; });
  return kernels;
}

std::optional<double> occupancy(const KernelUsage& kernel, int threads) {
  const auto limits = limits_of(kernel.arch.number);
  if (!limits || threads < 1) return std::nullopt;
  const auto rounded_up = [](auto value, auto unit) { return (value + unit - 1) / unit * unit; };
  const int warps = (threads + 31) / 32;
  // Each of four schedulers has 16,384 registers, of which a warp gets a multiple of 256.
  const int by_registers =
      4 * (16384 / rounded_up(32 * std::max(kernel.registers, 1), 256)) / warps;
  const bool reserves = kernel.arch.number >= 80;
  const std::uint64_t shared = rounded_up(
      kernel.shared_bytes + (reserves ? reserved_shared_bytes : 0), reserves ? 128U : 256U);
  const auto by_shared =
      static_cast<int>(limits->shared_kib * 1024 / std::max<std::uint64_t>(shared, 1));
  const int blocks = std::min({limits->blocks, limits->warps / warps, by_registers, by_shared});
  return static_cast<double>(blocks * warps) / limits->warps;
}

}  // namespace cudaop::core
