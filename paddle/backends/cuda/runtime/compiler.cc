#include "paddle/backends/cuda/runtime/compiler.h"

#include <nvrtc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <optional>
#include <sstream>
#include <vector>

#include "paddle/backends/cuda/runtime/libraries.h"

#define NVRTC(function) PADDLE_IMPORT(kNvrtc, function)

namespace paddle::cuda {
namespace {

namespace fs = std::filesystem;

// Without fused multiply-adds, arithmetic rounds as it does on the CPU. With at most 128 registers,
// the largest block, of 512 threads, always fits.
constexpr const char* kFlags[] = {"--std=c++20", "--fmad=false", "--maxrregcount=128",
                                  "-default-device"};

void check(nvrtcResult result, const std::string& detail = {}) {
  if (result == NVRTC_SUCCESS) return;
  fail(Failure::kExternal,
       std::string("NVRTC failed with ") + NVRTC(nvrtcGetErrorString)(result) + detail);
}

Binary run_compiler(const char* source, const char* function, const std::string& target) {
  nvrtcProgram program = nullptr;
  check(NVRTC(nvrtcCreateProgram)(&program, source, "kernel.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, NVRTC(nvrtcDestroyProgram));
  check(NVRTC(nvrtcAddNameExpression)(program, function));
  std::vector<const char*> flags(std::begin(kFlags), std::end(kFlags));
  flags.push_back(target.c_str());
  const nvrtcResult result =
      NVRTC(nvrtcCompileProgram)(program, static_cast<int>(flags.size()), flags.data());
  size_t size = 0;
  if (result != NVRTC_SUCCESS) {
    check(NVRTC(nvrtcGetProgramLogSize)(program, &size));
    std::vector<char> log(size + 1);
    check(NVRTC(nvrtcGetProgramLog)(program, log.data()));
    check(result, std::string(" on ") + function + ":\n" + log.data());
  }
  const char* symbol = nullptr;
  check(NVRTC(nvrtcGetLoweredName)(program, function, &symbol));
  check(NVRTC(nvrtcGetCUBINSize)(program, &size));
  Binary binary{symbol, std::string(size, 0)};
  check(NVRTC(nvrtcGetCUBIN)(program, binary.cubin.data()));
  return binary;
}

// The cache holds code that will run, so it is used only if nobody else can reach into it.
std::optional<fs::path> private_folder() {
  const char* base = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const fs::path cache = base && *base ? fs::path(base) : fs::path(home ? home : "") / ".cache";
  if (!cache.is_absolute()) return std::nullopt;
  const fs::path folder = cache / "paddlewheel" / "kernels";
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), S_IRWXU);
  struct stat status{};
  const bool is_private = lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
                          status.st_uid == geteuid() && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
  return is_private ? std::optional(folder) : std::nullopt;
}

// A file of the cache: a line with a checksum and the symbol, then the code. Keys share a fixed
// number of files, which bounds the cache; the checksum tells another key's file or a damaged one.
class CacheEntry {
 public:
  explicit CacheEntry(std::string key) : key_(std::move(key)) {
    if (const auto folder = private_folder()) {
      path_ = *folder / std::to_string(std::hash<std::string>()(key_) % kFiles);
    }
  }

  std::optional<Binary> read() const {
    std::ifstream file(path_, std::ios::binary);
    size_t stored = 0;
    Binary binary;
    if (!(file >> stored >> binary.symbol).ignore()) return std::nullopt;
    binary.cubin = (std::ostringstream() << file.rdbuf()).str();
    return stored == checksum(binary) ? std::optional(std::move(binary)) : std::nullopt;
  }

  // A cache that cannot be written costs only time.
  void write(const Binary& binary) const {
    if (path_.empty()) return;
    const fs::path partial = path_.string() + "." + std::to_string(gettid());
    std::ofstream(partial, std::ios::binary) << checksum(binary) << ' ' << binary.symbol << '\n'
                                             << binary.cubin;
    std::error_code ignored;
    fs::rename(partial, path_, ignored);
  }

 private:
  static constexpr size_t kFiles = 1 << 16;

  size_t checksum(const Binary& binary) const {
    return std::hash<std::string>()(key_ + binary.symbol + binary.cubin);
  }

  std::string key_;
  fs::path path_;
};

}  // namespace

int compiler_version() {
  int major = 0;
  int minor = 0;
  check(NVRTC(nvrtcVersion)(&major, &minor));
  return 1000 * major + 10 * minor;
}

Binary compile_kernel(const char* source, const char* function, int architecture) {
  const std::string target = "--gpu-architecture=sm_" + std::to_string(architecture);
  std::string key = std::to_string(compiler_version()) + target + function + source;
  for (const char* flag : kFlags) key += flag;
  const CacheEntry entry(std::move(key));
  if (auto binary = entry.read()) return *std::move(binary);
  Binary binary = run_compiler(source, function, target);
  entry.write(binary);
  return binary;
}

}  // namespace paddle::cuda
