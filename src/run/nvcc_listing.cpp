#include "run/nvcc_listing.hpp"

#include <set>

#include "trim/tokens.hpp"

namespace cudaop::core {
namespace {

std::string value_after(const Strings& words, const std::string& option) {
  const auto found = std::find(words.begin(), words.end(), option);
  return found != words.end() && found + 1 != words.end() ? found[1] : "";
}

class ListingReader {
 public:
  bool read(const std::string& line) {
    const std::string first = line.substr(0, line.find_first_of(" ="));
    if (line.size() > first.size() && line[first.size()] == '=' &&
        std::ranges::all_of(first, is_word_character)) {
      listing.environment[first] = line.substr(first.size() + 1);
      return listing.lines.empty();
    }
    if (starts_with(line, "-- Filter Dependencies -- > ")) {
      listing.lines_before_depfile = listing.lines.size();
      return true;
    }
    // With --threads, nvcc collects each pass's messages in files.
    if (ends_with(trim(line), "_stderr")) return false;
    const Strings words = shell_words(line);
    const std::string program = words.empty() ? "" : name_of(words[0]);
    if (program == "rm") return true;  // The whole folder goes afterwards.
    if (program == "fatbinary" || (has(words, "-c") && joined_)) {
      joined_ = true;
      finished = program != "fatbinary";
      listing.lines.push_back(
          {line, std::nullopt, finished ? "host compiler" : program,
           finished ? NvccListing::Role::host_compiler : NvccListing::Role::other});
      for (const auto& word : words) {
        if (const auto file = line_after(word, "--embedded-fatbin="))
          listing.embedded_fatbin = std::string(*file);
      }
      return true;
    }
    NvccListing::Line pass{line, std::nullopt, program};
    std::optional<std::size_t>& chain = pass.chain;
    if (program == "cudafe++" || program == "cicc" || program == "ptxas") {
      chain = chain_of_input(words);
      if (program == "cudafe++")
        listing.generated_host_code = value_after(words, "--gen_c_file_name");
      for (const auto& word : words) {
        if (starts_with(word, "compute_") || starts_with(word, "-arch=")) pass.pass += " " + word;
      }
      pass.role = NvccListing::Role::assembler;
      if (program != "ptxas" && !(chain && read_module_id(pass, words))) return false;
    } else if (has(words, "-E")) {
      chain = listing.chains++;
      pass = {line, chain, "preprocessor", NvccListing::Role::preprocessor};
    }
    if (!chain || joined_) return false;
    pass.output = value_after(words, "-o");
    chain_of_output_[pass.output.string()] = *chain;
    listing.lines.push_back(pass);
    return true;
  }

  NvccListing listing;
  bool finished = false;
  std::size_t front_ends = 0;

 private:
  /// Nothing unless the line reads the outputs of exactly one chain.
  std::optional<std::size_t> chain_of_input(const Strings& words) const {
    std::set<std::size_t> chains;
    for (const auto& word : words) {
      if (const auto found = chain_of_output_.find(word);
          !word.empty() && found != chain_of_output_.end())
        chains.insert(found->second);
    }
    return chains.size() == 1 ? std::optional(*chains.begin()) : std::nullopt;
  }

  /// The first front end must be the one that writes it.
  bool read_module_id(NvccListing::Line& pass, const Strings& words) {
    const std::string file = value_after(words, "--module_id_file_name");
    const bool writes = has(words, "--gen_module_id_file");
    pass.role = writes ? NvccListing::Role::writes_id : NvccListing::Role::reads_id;
    if (writes) {
      listing.module_id = file;
      listing.chain_of_module_id = *pass.chain;
    }
    return writes == (front_ends++ == 0) && listing.module_id == file &&
           contains(pass.command, "\"" + file + "\"");
  }

  std::map<std::string, std::size_t> chain_of_output_;
  bool joined_ = false;
};

}  // namespace

std::optional<NvccListing> parse_nvcc_listing(std::string_view text) {
  ListingReader reader;
  for (const auto line : pieces(text, "\n")) {
    if (!starts_with(line, "#$ ") || !reader.read(std::string(line.substr(3)))) return std::nullopt;
  }
  const NvccListing& listing = reader.listing;
  if (!reader.finished || listing.module_id.empty() || reader.front_ends != listing.chains)
    return std::nullopt;
  return listing;
}

void add_marked_files(std::string_view preprocessed, Strings& files) {
  std::set<std::string, std::less<>> seen(files.begin(), files.end());
  for (const auto line : pieces(preprocessed, "\n")) {
    const std::string_view name = marked_file(line).value_or("");
    // The others are <built-in> and the like, and the working folder.
    if (name.empty() || name[0] == '<' || name.back() == '/' || seen.contains(name)) continue;
    files.push_back(*seen.emplace(name).first);
  }
}

}  // namespace cudaop::core
